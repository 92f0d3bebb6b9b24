// What EC2 has announced. Each read is one call by filter, whatever the size of the fleet.
import {
  DescribeInstanceStatusCommand,
  DescribeSpotInstanceRequestsCommand,
  type EC2Client,
  type InstanceStatusEvent,
} from '@aws-sdk/client-ec2';
import { redact } from '../../../libs/cloud-call/redact.js';
import type { Notices_Item } from '../../../libs/gen/drover/v1/actuator.js';
import { type Notice, NoticeKind } from '../../../libs/gen/drover/v1/cloud.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { Target } from '../account/accounts.js';
import { REASONS } from '../reasons.js';
import { readAll } from '../sdk/look-up.js';

const PAGE_SIZE = 1000;

/** A reclaim for capacity skips "marked", and says "terminated" while the instance has two minutes left. */
const INTERRUPTED = [
  'marked-for-termination',
  'marked-for-stop',
  'marked-for-hibernation',
  'instance-terminated-no-capacity',
  'instance-terminated-by-price',
  'instance-terminated-by-service',
  'instance-terminated-capacity-oversubscribed',
  'instance-terminated-launch-group-constraint',
  'instance-stopped-no-capacity',
  'instance-stopped-by-price',
];

const EVENT_KINDS = new Map([
  ['instance-retirement', NoticeKind.RETIREMENT],
  ['instance-stop', NoticeKind.RETIREMENT],
  ['instance-reboot', NoticeKind.MAINTENANCE],
  ['system-reboot', NoticeKind.MAINTENANCE],
  ['system-maintenance', NoticeKind.MAINTENANCE],
]);
/** Such an event stays listed for up to a week. */
const IS_OVER = /^\s*\[(?:Completed|Cancell?ed)\]/i;

export async function listNotices(target: Target, interruptions: boolean): Promise<Notices_Item[]> {
  const { ec2 } = await target.connect();
  const { optionalReads } = target.caches;
  return interruptions
    ? optionalReads.read('spot interruptions', () => readInterruptions(ec2))
    : optionalReads.read('scheduled events', () => readEvents(ec2));
}

async function readInterruptions(ec2: EC2Client): Promise<Notices_Item[]> {
  const Filters = [{ Name: 'status-code', Values: INTERRUPTED }];
  const requests = await readAll({
    failureReason: REASONS.notices,
    send: (NextToken) =>
      ec2.send(new DescribeSpotInstanceRequestsCommand({ Filters, MaxResults: PAGE_SIZE, NextToken })),
    itemsOf: (page) => page.SpotInstanceRequests,
  });
  // A notice ends a Machine, so the filter is not taken on trust.
  return requests.flatMap(({ InstanceId: instanceId, Status: { Code = '', Message } = {} }) =>
    instanceId && INTERRUPTED.includes(Code)
      ? { instanceId, notice: noticeOf(NoticeKind.SPOT, Code, Message) }
      : [],
  );
}

async function readEvents(ec2: EC2Client): Promise<Notices_Item[]> {
  const Filters = [{ Name: 'event.code', Values: [...EVENT_KINDS.keys()] }];
  const query = { Filters, IncludeAllInstances: true, MaxResults: PAGE_SIZE };
  const statuses = await readAll({
    failureReason: REASONS.notices,
    send: (NextToken) => ec2.send(new DescribeInstanceStatusCommand({ ...query, NextToken })),
    itemsOf: (page) => page.InstanceStatuses,
  });
  return statuses.flatMap(({ InstanceId: instanceId = '', Events = [] }) =>
    earliestOfEachKind(Events).map((notice) => ({ instanceId, notice })),
  );
}

function earliestOfEachKind(events: InstanceStatusEvent[]): Notice[] {
  const notices = events
    .flatMap(({ Code, Description = '', NotBefore }) => {
      const kind = Code && EVENT_KINDS.get(Code);
      return kind && !IS_OVER.test(Description) ? noticeOf(kind, Code, Description, NotBefore) : [];
    })
    .sort((a, b) => a.notBefore - b.notBefore || a.code.localeCompare(b.code));
  return [...groupBy(notices, ({ kind }) => kind).values()].map(([first]) => first);
}

function noticeOf(kind: NoticeKind, code: string, message = '', notBefore?: Date): Notice {
  return { kind, code, message: redact(message, []), notBefore: notBefore?.getTime() || 0, fromNode: false };
}
