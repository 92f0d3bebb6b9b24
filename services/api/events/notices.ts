// Which of a commit's events are worth telling, and about which object.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { RemovalEvent } from '../../../libs/gen/drover/v1/removal_log.js';
import type { DomainEvent, EventType } from '../../../libs/model/common/events.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import { textAt } from '../../../libs/util/json.js';
import { summarize } from '../../../libs/views/summary.js';
import { machineApiNoticesOf } from './machine-api.js';
import type { Notice } from './notice.js';

const LONGEST_MESSAGE = 1024;

const BOOKKEEPING = new Set<EventType>([
  'snapshot',
  'managersChanged',
  'lookScheduled',
  'instanceMissed',
  'nodeStayedReady',
  'healthAssessed',
  'suspectsChanged',
]);
const TOLD_TO_MEMBERS = new Set<EventType>(['attemptFailed', 'attemptPaused']);
const TOLD_WITH_CAUSE = new Set<EventType>(['deletionRequested', 'replicasChanged']);
const TROUBLE =
  /Failed|Blocked|Lost|Stalled|Refused|BackedOff|Interruption|NoticeReceived|Remediation(?!Ended)|Aborted/;

export function noticesOf(change: Change, fleet: Fleet): Notice[] {
  return [...ownNoticesOf(change, fleet), ...machineApiNoticesOf(change, fleet)].map((notice) => ({
    ...notice,
    message: notice.message.slice(0, LONGEST_MESSAGE),
  }));
}

function ownNoticesOf(change: Change, fleet: Fleet): Notice[] {
  const { cause, events } = change.commit;
  return events.flatMap(({ kind: event }) => {
    const subjects = event && !BOOKKEEPING.has(event.$case) ? subjectsOf(event, change, fleet) : [];
    if (!event || subjects.length === 0) return [];
    const { type: name, summary } = summarize(event);
    // The Machine API keeps DrainBlocked for hooks.
    const reason = event.$case === 'drainBlocked' ? 'DrainRequeued' : name;
    const why = TOLD_WITH_CAUSE.has(event.$case) && [cause?.reason, cause?.detail].filter(Boolean).join(': ');
    const message = why ? `${summary} (${why})` : summary;
    const type: Notice['type'] = TROUBLE.test(name) ? 'Warning' : 'Normal';
    return subjects.map((about) => ({ about, type, reason, message }));
  });
}

function subjectsOf(event: DomainEvent, { object, before, after }: Change, fleet: Fleet): ObjectRef[] {
  if (event.$case === 'removal') return subjectsOfRemoval(event.value, object, fleet);
  if (resourceOf(after ?? before)) return [object];
  if (after?.type === 'launch')
    return TOLD_TO_MEMBERS.has(event.$case) ? fleet.claimants(object.name).map(({ ref }) => ref) : [];
  if (event.$case !== 'autoscaler') return [];
  const body = event.value.kind?.value;
  const named = fleet.withUid(textAt(body, 'machine', 'uid') || textAt(body, 'machineSet', 'uid'));
  const subject = named ?? fleet.get({ kind: 'ClusterAutoscaler', namespace: '', name: 'default' });
  return subject ? [subject.state.ref] : [];
}

function subjectsOfRemoval({ kind }: RemovalEvent, object: ObjectRef, fleet: Fleet): ObjectRef[] {
  const ifLive = (ref: ObjectRef | undefined) => (ref && fleet.machine(ref) ? [ref] : []);
  switch (kind?.$case) {
    case 'removalHeld':
    case 'removalGranted':
      return ifLive(kind.value.proposal?.machine);
    case 'removalWithdrawn':
    case 'externalRemediationGranted':
    case 'externalRemediationRequested':
    case 'externalRemediationFailed':
    case 'externalRemediationEnded':
      return ifLive(kind.value.machine);
    case 'externalRemediationPrepared':
    case 'budgetAssessed':
      return [];
    default:
      return ifLive(object);
  }
}
