import { DescribeLoadBalancersCommand } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { ChangeAction, ResourceRecordSet } from '@aws-sdk/client-route-53';
import { REASONS } from '../../reasons.js';
import { lookUp } from '../../sdk/look-up.js';
import { type Handler, type Job, noneIfNotFound, sighting } from '../handler.js';
import { taken } from '../ownership.js';
import { isDnsName } from './hosted-zone.js';

type RecordJob = Job<'DnsRecord'>;

export const dnsRecord: Handler<'DnsRecord'> = {
  async create(job) {
    const present = await readRecord(job);
    if (present && !isOwn(job, present)) throw taken(`the record ${job.name} is not this Network's`);
    const arn = job.idOf(job.request.balancer);
    const [{ DNSName, CanonicalHostedZoneId }] = await lookUp({
      failureReason: REASONS.networkCreate,
      send: () => job.elbv2.send(new DescribeLoadBalancersCommand({ LoadBalancerArns: [arn] })),
      itemsOf: (page) => page.LoadBalancers,
      missing: { code: 'LoadBalancerNotFound', message: `there is no load balancer ${arn}` },
    });
    const AliasTarget = { DNSName, HostedZoneId: CanonicalHostedZoneId, EvaluateTargetHealth: false };
    await change(job, 'UPSERT', { Name: job.name, Type: 'A', AliasTarget });
    return recordSighting(job);
  },
  async read(job) {
    const present = await readRecord(job);
    return present && isOwn(job, present) ? [recordSighting(job)] : [];
  },
  /** A deletion must give the record's exact values. */
  async remove(job) {
    const present = await readRecord(job);
    if (!present || !isOwn(job, present)) return 'notFound';
    await change(job, 'DELETE', present);
    return 'finished';
  },
};

async function readRecord({ route53, idOf, request, name }: RecordJob) {
  const { client, sdk } = await route53();
  const command = new sdk.ListResourceRecordSetsCommand({
    HostedZoneId: idOf(request.zone),
    StartRecordName: name,
    StartRecordType: 'A',
    MaxItems: 1,
  });
  const page = await client.send(command).catch(noneIfNotFound);
  return page?.ResourceRecordSets?.find(({ Name, Type }) => Type === 'A' && isDnsName(Name, name));
}

/** A balancer's DNS name begins with its own, which holds after the balancer has gone or been replaced. */
function isOwn({ request }: RecordJob, { AliasTarget }: ResourceRecordSet): boolean {
  const target = AliasTarget?.DNSName?.toLowerCase().replace(/^(?:dualstack\.)?(?:internal-)?/, '');
  return target?.startsWith(`${request.balancerName}-`) === true;
}

async function change(job: RecordJob, Action: ChangeAction, record: ResourceRecordSet): Promise<void> {
  const { client, sdk } = await job.route53();
  const ChangeBatch = { Changes: [{ Action, ResourceRecordSet: record }] };
  const HostedZoneId = job.idOf(job.request.zone);
  await client.send(new sdk.ChangeResourceRecordSetsCommand({ HostedZoneId, ChangeBatch }));
}

const recordSighting = ({ idOf, request, name }: RecordJob) => sighting(`${idOf(request.zone)}/${name}`);
