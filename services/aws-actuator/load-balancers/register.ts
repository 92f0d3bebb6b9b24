import { RegisterInstancesWithLoadBalancerCommand } from '@aws-sdk/client-elastic-load-balancing';
import { RegisterTargetsCommand } from '@aws-sdk/client-elastic-load-balancing-v2';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import type { SuccessCache } from '../../../libs/cloud-call/success-cache.js';
import type { TargetGroup } from '../account/looked-up.js';
import { REASONS } from '../reasons.js';
import type { Clients } from '../sdk/clients.js';
import { type Errors, onBehalfOf, sendIsolating } from '../sdk/isolate.js';
import {
  asTargets,
  type Backend,
  type LoadBalancers,
  namesOf,
  readTargetGroups,
  readTargets,
} from './target-groups.js';

const failureReason = REASONS.register;

/** One balancer's failure does not keep the backends out of the others. */
export async function register(
  clients: Clients,
  groupCache: SuccessCache<TargetGroup[]>,
  loadBalancers: LoadBalancers,
  backends: Backend[],
): Promise<Errors> {
  const withNetwork = (name: string) =>
    onBehalfOf(backends, async () => {
      const groups = await groupCache.get(name, () => readTargetGroups(clients.elbv2, name, failureReason));
      const errors = (await allFinished(groups.map((group) => withGroup(clients, group, backends)))).flat();
      if (errors.some(([, { code }]) => code === 'TargetGroupNotFound')) groupCache.forget(name);
      return errors;
    });
  const errors = await allFinished([
    ...namesOf(loadBalancers, 'classic').map((name) => withClassic(clients, name, backends)),
    ...namesOf(loadBalancers, 'network').map(withNetwork),
  ]);
  return errors.flat();
}

/** Registering again is harmless, and costs no more than asking who is there. */
function withClassic({ elb }: Clients, LoadBalancerName: string, backends: Backend[]): Promise<Errors> {
  return sendIsolating({
    members: backends,
    failureReason,
    culpritCodes: /^InvalidInstance$/,
    send(some) {
      const Instances = some.map(({ id }) => ({ InstanceId: id }));
      return elb.send(new RegisterInstancesWithLoadBalancerCommand({ LoadBalancerName, Instances }));
    },
  });
}

function withGroup({ elbv2 }: Clients, group: TargetGroup, backends: Backend[]): Promise<Errors> {
  const wanted = asTargets(backends, group);
  return onBehalfOf(wanted, async () => {
    const present = new Set((await readTargets(elbv2, group, failureReason)).map(({ Id }) => Id));
    return sendIsolating({
      members: wanted.filter(({ targetId }) => !present.has(targetId)),
      failureReason,
      culpritCodes: /^(?:InvalidTarget|ValidationError)$/,
      send(some) {
        const Targets = some.map(({ targetId }) => ({ Id: targetId }));
        return elbv2.send(new RegisterTargetsCommand({ TargetGroupArn: group.arn, Targets }));
      },
    });
  });
}
