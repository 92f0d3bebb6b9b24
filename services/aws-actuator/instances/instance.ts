import type { Instance as Ec2Instance } from '@aws-sdk/client-ec2';
import { z } from 'zod';
import type { Sighting } from '../../../libs/gen/drover/v1/actuator.js';
import { type Address, type Instance, Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { awsProviderId } from '../../../libs/providers/aws/ids.js';
import { UserError } from '../../../libs/util/errors.js';
import type { OwnedInstance } from '../find-instances.js';
import { shortageOf } from '../sdk/diagnosis.js';
import { LAUNCH_TAG, NAME_TAG, tagValue } from '../tags.js';
import { addressesOf } from './addresses.js';

const LIFECYCLES = new Map<string, Lifecycle>([
  ['pending', Lifecycle.STARTING],
  ['running', Lifecycle.RUNNING],
  ['stopping', Lifecycle.STOPPED],
  ['stopped', Lifecycle.STOPPED],
  ['shutting-down', Lifecycle.TERMINATING],
  ['terminated', Lifecycle.GONE],
]);

const detailSchema = z.object({
  tags: z.array(z.tuple([z.string(), z.string()])),
  /** Only those that end with the instance: the others belong to workloads. */
  volumeIds: z.array(z.string()),
});

export type Detail = z.infer<typeof detailSchema>;

const RECLAIM_REASONS = new Set(['Server.SpotInstanceTermination', 'Server.SpotInstanceShutdown']);

export function lifecycleOf(state: string): Lifecycle {
  return LIFECYCLES.get(state) ?? Lifecycle.UNSPECIFIED;
}

export function instanceOf(found: OwnedInstance, addresses: Address[] = []): Instance {
  const id = found.InstanceId ?? '';
  const zone = found.Placement?.AvailabilityZone ?? '';
  const state = found.State?.Name ?? '';
  const stateReason = stateReasonOf(found);
  return {
    id,
    providerId: awsProviderId(zone, id),
    lifecycle: lifecycleOf(state),
    state,
    stateReason,
    shortage: shortageOf(stateReason),
    region: '',
    zone,
    instanceType: found.InstanceType ?? '',
    interruptible: found.InstanceLifecycle === 'spot',
    reclaimed: RECLAIM_REASONS.has(found.StateReason?.Code ?? ''),
    faulted: false,
    incarnation: '',
    addresses,
    // The console copies tags to an instance that is launched "like this one", but never the token.
    launchId: tagValue(found.Tags, LAUNCH_TAG) === found.ClientToken ? (found.ClientToken ?? '') : '',
    launchIndex: found.AmiLaunchIndex ?? 0,
    ...(found.ImageId && { imageId: found.ImageId }),
    ...(found.OwnerId && { accountId: found.OwnerId }),
    ...billingOf(found),
  };
}

function billingOf({ Platform, PlatformDetails, Placement }: Ec2Instance): Pick<Instance, 'billing'> {
  const system = (PlatformDetails ?? Platform ?? '').toLowerCase();
  // An image whose licence was bought elsewhere is billed as plain Linux.
  const os = /^(?:linux\/unix|)$|byol/.test(system) ? undefined : system;
  const tenancy = Placement?.Tenancy === 'default' ? undefined : Placement?.Tenancy;
  return os || tenancy ? { billing: { os, tenancy } } : {};
}

export function sightingOf(found: OwnedInstance, vpcDomains: string[]): Sighting {
  const detail: Detail = {
    tags: (found.Tags ?? []).map(({ Key = '', Value = '' }) => [Key, Value]),
    volumeIds: (found.BlockDeviceMappings ?? []).flatMap(
      ({ Ebs }) => (Ebs?.DeleteOnTermination && Ebs.VolumeId) || [],
    ),
  };
  return {
    instance: instanceOf(found, addressesOf(found, vpcDomains)),
    name: tagValue(found.Tags, NAME_TAG),
    detail: Buffer.from(JSON.stringify(detail)),
  };
}

export function detailOf(sighting: Sighting): Detail {
  try {
    return detailSchema.parse(JSON.parse(Buffer.from(sighting.detail).toString()));
  } catch {
    throw new UserError('a sighting lacks the detail that its read gave');
  }
}

function stateReasonOf({ State, StateReason }: Ec2Instance): string {
  // A launch's reply gives "pending" as a reason.
  if (State?.Name === 'pending' || State?.Name === 'running') return '';
  const { Code = '', Message = '' } = StateReason ?? {};
  // EC2's message usually begins with the code.
  return Message.startsWith(Code) ? Message : [Code, Message].filter(Boolean).join(': ');
}
