import { DeregisterTargetsCommand } from '@aws-sdk/client-elastic-load-balancing-v2';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import type { CloudError } from '../../../libs/gen/drover/v1/cloud.js';
import type { TargetGroup } from '../account/looked-up.js';
import { instancesWhere } from '../find-instances.js';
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

const failureReason = REASONS.deregister;
const NOTHING_TO_REMOVE = new Set(['InvalidTarget', 'TargetGroupNotFound', 'LoadBalancerNotFound']);

/**
 * Takes the backends' addresses out of target groups, and gives the errors that must hold their
 * termination back. AWS itself removes a target that is registered by instance id.
 */
export async function deregister(
  clients: Clients,
  loadBalancers: LoadBalancers,
  all: Backend[],
): Promise<Errors> {
  const backends = all.filter(({ addresses }) => addresses.length > 0);
  const fromBalancer = (name: string) =>
    onBehalfOf(backends, async () => {
      const groups = await readTargetGroups(clients.elbv2, name, failureReason);
      const byAddress = groups.filter(({ holds }) => holds !== 'instances');
      return (await allFinished(byAddress.map((group) => fromGroup(clients, group, backends)))).flat();
    });
  const errors = await allFinished(namesOf(loadBalancers, 'network').map(fromBalancer));
  return errors.flat().filter(([, error]) => !leavesNothingToRemove(error));
}

/** No balancer has a malformed name, and a typo must not keep an instance running. */
function leavesNothingToRemove({ action, code }: CloudError): boolean {
  return NOTHING_TO_REMOVE.has(code) || (action === 'DescribeLoadBalancers' && code === 'ValidationError');
}

function fromGroup({ ec2, elbv2 }: Clients, group: TargetGroup, backends: Backend[]): Promise<Errors> {
  const candidates = asTargets(backends, group);
  return onBehalfOf(candidates, async () => {
    const present = await readTargets(elbv2, group, failureReason);
    const registered = candidates.filter(({ targetId }) => present.some(({ Id }) => Id === targetId));

    // An instance that has ended may have passed its IPv4 address on to one that now serves.
    const addresses = group.holds === 4 ? registered.map(({ targetId }) => targetId) : [];
    const holders = await instancesWhere(ec2, 'private-ip-address', addresses, failureReason);
    const leaving = new Set(backends.map(({ id }) => id));
    const heirs = holders.filter(
      ({ InstanceId = '', State, VpcId }) =>
        !leaving.has(InstanceId) && State?.Name !== 'terminated' && VpcId === group.vpcId,
    );

    return sendIsolating({
      members: registered.filter(({ targetId }) => !heirs.some((heir) => heir.PrivateIpAddress === targetId)),
      failureReason,
      culpritCodes: /^InvalidTarget$/,
      send(some) {
        const Targets = present.filter(({ Id }) => some.some(({ targetId }) => targetId === Id));
        return elbv2.send(new DeregisterTargetsCommand({ TargetGroupArn: group.arn, Targets }));
      },
    });
  });
}
