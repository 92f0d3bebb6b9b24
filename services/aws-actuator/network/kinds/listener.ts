import {
  CreateListenerCommand,
  CreateTargetGroupCommand,
  DeleteListenerCommand,
  DeleteTargetGroupCommand,
  DescribeListenersCommand,
  DescribeTargetGroupsCommand,
  type Listener,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { finished, type Handler, type Job, made, type Subject, sighting } from '../handler.js';
import { earlierNamesake, type Namesake, ownNamesakes } from '../named-ownership.js';
import { tagsFor, taken } from '../ownership.js';
import { readPages } from '../read-pages.js';

export const targetGroup: Handler<'TargetGroup'> = {
  async create(job, token) {
    const { vpc, port, healthPath } = job.request;
    const vpcId = job.idOf(vpc);
    const earlier = await earlierNamesake(job, await namesakesOf(job), { vpcId, token });
    if (earlier) return earlier;
    const command = new CreateTargetGroupCommand({
      Name: job.name,
      VpcId: vpcId,
      Protocol: 'TCP',
      Port: port,
      // A target that is registered by instance id cannot reach itself through the balancer.
      TargetType: 'ip',
      HealthCheckProtocol: 'HTTPS',
      HealthCheckPath: healthPath,
      HealthCheckIntervalSeconds: 10,
      HealthCheckTimeoutSeconds: 8,
      HealthyThresholdCount: 2,
      UnhealthyThresholdCount: 2,
      Tags: tagsFor(job, token),
    });
    return made(
      () => job.elbv2.send(command),
      ({ TargetGroups }) => sighting(TargetGroups?.[0]?.TargetGroupArn, { token }),
    );
  },
  read: async (job, ids) => ownNamesakes(job, await namesakesOf(job), ids),
  remove: ({ elbv2 }, TargetGroupArn) =>
    elbv2.send(new DeleteTargetGroupCommand({ TargetGroupArn })).then(finished),
};

export const listener: Handler<'Listener'> = {
  async create(job, token) {
    const { balancer, group, port } = job.request;
    const present = await listenerOnPort(job);
    if (present && isOwn(job, present)) return sighting(present.ListenerArn);
    if (present) throw taken(`cannot create ${job.name}: ${present.ListenerArn} is not this Network's`);
    const command = new CreateListenerCommand({
      LoadBalancerArn: job.idOf(balancer),
      Protocol: 'TCP',
      Port: port,
      DefaultActions: [{ Type: 'forward', TargetGroupArn: job.idOf(group) }],
      Tags: tagsFor(job, token),
    });
    return made(
      () => job.elbv2.send(command),
      ({ Listeners }) => sighting(Listeners?.[0]?.ListenerArn),
    );
  },
  async read(job, ids) {
    const present = await listenerOnPort(job);
    const own = present && (isOwn(job, present) || ids.includes(present.ListenerArn ?? ''));
    return own ? [sighting(present.ListenerArn)] : [];
  },
  remove: ({ elbv2 }, ListenerArn) => elbv2.send(new DeleteListenerCommand({ ListenerArn })).then(finished),
};

async function namesakesOf({ elbv2, name }: Subject): Promise<Namesake[]> {
  const groups = await readPages(
    (Marker) => elbv2.send(new DescribeTargetGroupsCommand({ Names: [name], Marker })),
    (page) => page.TargetGroups,
  );
  return groups.map(({ TargetGroupArn, VpcId }) => ({ seen: sighting(TargetGroupArn), vpcId: VpcId }));
}

async function listenerOnPort({ elbv2, idOf, request }: Job<'Listener'>): Promise<Listener | undefined> {
  const LoadBalancerArn = idOf(request.balancer);
  const listeners = await readPages(
    (Marker) => elbv2.send(new DescribeListenersCommand({ LoadBalancerArn, Marker })),
    (page) => page.Listeners,
  );
  return listeners.find(({ Port }) => Port === request.port);
}

/** It joins this Network's balancer to this Network's group. */
function isOwn({ idOf, request }: Job<'Listener'>, { DefaultActions = [] }: Listener): boolean {
  return DefaultActions.some(({ TargetGroupArn }) => TargetGroupArn === idOf(request.group));
}
