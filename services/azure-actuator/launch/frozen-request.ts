import { createHash } from 'node:crypto';
import type { AvailabilitySet, VirtualMachine } from '@azure/arm-compute';
import type { NetworkInterface } from '@azure/arm-network';
import { z } from 'zod';
import { parseResolved } from '../../../libs/cloud-call/inputs.js';
import type { LaunchRequest } from '../../../libs/gen/drover/v1/actuator.js';
import { UserError } from '../../../libs/util/errors.js';
import type { Located } from '../ids.js';
import { LAUNCH_TAG, MACHINE_TAG, type Tags, VM_TAG, vmTagOf } from '../tags.js';
import { vmNameOf } from './names.js';

const body = <T>() => z.custom<T>((value) => typeof value === 'object' && value !== null);

const frozenRequestSchema = z.object({
  subscription: z.string(),
  group: z.string(),
  clusterId: z.string(),
  tags: body<Tags>(),
  /** The longest VM name from which every other name still fits. */
  maxNameLength: z.number(),
  /** These lack what depends on the VM's name, and every secret. */
  vm: body<VirtualMachine>(),
  nic: body<NetworkInterface>(),
  publicIp: z.boolean(),
  /** Only one that Drover makes. */
  availabilitySet: z.object({ name: z.string(), body: body<AvailabilitySet>() }).optional(),
  sshPublicKey: z.string(),
  userDataSecret: z.object({ namespace: z.string(), name: z.string() }),
});

/** A resolved request, as the log stores it. Open launches outlive an upgrade, so only add to it. */
export type FrozenRequest = z.infer<typeof frozenRequestSchema>;

/** One launch's request, with the VM's name. Its `tags` include the launch's own. */
export interface Order extends FrozenRequest, Located {
  launchId: string;
  machineUid: string;
}

/** Covers all that is made before the VM, so that a leftover never has to be updated. */
export function footprintOf({
  subscription,
  group,
  clusterId,
  tags,
  nic,
  publicIp,
  availabilitySet,
}: FrozenRequest): string {
  const parts = [subscription, group, clusterId, tags, nic, publicIp, availabilitySet?.name];
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64url');
}

export function orderOf({ launchId, requestJson, members, nameSalt }: Omit<LaunchRequest, 'scope'>): Order {
  const [member] = members;
  if (launchId === '' || !member || members.length > 1)
    throw new UserError('a launch needs an id and one member');
  const frozen = parseResolved(frozenRequestSchema, requestJson);
  const located = { ...frozen, name: vmNameOf(member.name, nameSalt, frozen.maxNameLength) };
  const tags = {
    ...frozen.tags,
    [LAUNCH_TAG]: launchId,
    [MACHINE_TAG]: member.uid,
    [VM_TAG]: vmTagOf(located),
  };
  return { ...located, tags, launchId, machineUid: member.uid };
}
