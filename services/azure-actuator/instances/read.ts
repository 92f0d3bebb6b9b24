import { callContext, inStep } from '../../../libs/cloud-call/call-context.js';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import { redact } from '../../../libs/cloud-call/redact.js';
import { type InstanceRef, type Sighting, Sightings } from '../../../libs/gen/drover/v1/actuator.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { Arm, Target } from '../account/accounts.js';
import { keyOf, locate } from '../ids.js';
import { readAll } from '../sdk/calls.js';
import { isInCluster, LAUNCH_TAG, MACHINE_TAG, type Tagged, tagValue } from '../tags.js';
import { detailOf } from './configure.js';
import { faultOf } from './fault.js';
import {
  goneInstanceOf,
  instanceOf,
  isForeign,
  powerStateOf,
  type Reading,
  replacedInstanceOf,
} from './instance.js';
import { getVm, readingIn, readOne, takeInventory } from './inventory.js';
import { looseParts } from './loose-parts.js';

/** Each VM is read in its own subscription: in the secret's, if that has changed, it would seem gone. */
export async function describe(target: Target, refs: InstanceRef[]): Promise<Sighting[]> {
  const groups = groupBy(refs, ({ instanceId }) => locate(instanceId).subscription);
  const reads = [...groups].map(async ([subscription, some]) =>
    describeIn(await target.connect(subscription), some),
  );
  return (await allFinished(reads)).flat();
}

export async function list(target: Target, clusterIds: string[], onRequest = false): Promise<Sightings> {
  if (clusterIds.length === 0) return Sightings.create();
  const location = await target.location();
  const arm = await target.connect();
  const [inventory, sets] = await allFinished([
    takeInventory(arm),
    readAll(arm.compute.availabilitySets.listBySubscription()),
  ]);
  const isOurs = (resource: Tagged & { location?: string }) =>
    resource.location?.toLowerCase() === location && clusterIds.some((id) => isInCluster(resource, id));

  const vms = [...inventory.vms.values()].filter(isOurs);
  const [readings, { disks, error }] = await allFinished([
    allFinished(vms.map(({ id }) => confirmed(arm, readingIn(inventory, id)))),
    arm.looseDisks.read(inventory.vms, onRequest, () => readAll(arm.compute.disks.list())),
  ]);
  // The controller asks by id for a Machine's VM that is among these.
  const partial = vms.filter((_, index) => !readings[index]);
  // The list of sets leaves their members out.
  const setsInUse = new Set(
    [...inventory.vms.values()].map(({ availabilitySet }) => keyOf(availabilitySet?.id)),
  );
  const unused = [
    ...[...inventory.nics.values()].filter(({ virtualMachine }) => !virtualMachine),
    ...[...inventory.publicIps.values()].filter(({ ipConfiguration }) => !ipConfiguration),
    ...sets.filter(({ id }) => !setsInUse.has(keyOf(id))),
  ];
  return {
    sightings: readings.flatMap((reading) => (reading ? sightingOf(reading) : [])),
    leftoverLaunchIds: [
      ...new Set(unused.filter(isOurs).flatMap((each) => tagValue(each, LAUNCH_TAG) ?? [])),
    ],
    partialSightings: partial.map((vm) => sightingOf({ vm, nics: [], publicIps: [] })),
    looseParts: looseParts(inventory, disks, isOurs),
    loosePartsError: error,
  };
}

async function describeIn(arm: Arm, refs: InstanceRef[]): Promise<Sighting[]> {
  const singly = (some: InstanceRef[]) =>
    allFinished(
      some.map((ref) =>
        inStep({ objects: ref.machine ? [ref.machine] : [] }, async () =>
          sightingsFor(ref, await readOne(arm, ref.instanceId)),
        ),
      ),
    );
  if (arm.reads.mayReadSingly(refs.length)) return (await singly(refs)).flat();

  await arm.reads.waitToList(callContext().signal);
  const inventory = await takeInventory(arm);
  arm.reads.listed(inventory.vms.size);
  const reads = refs.map(async (ref) => {
    const reading = await confirmed(arm, readingIn(inventory, ref.instanceId));
    if (reading && !isForeign(reading.vm, ref.recorded)) return sightingsFor(ref, reading);
    // A list proves no absence. But a new VM that it lacks can wait for the next one.
    const isNew = !ref.pastLag && ref.recorded?.launchId && !inventory.vms.has(keyOf(ref.instanceId));
    return isNew && !arm.reads.mayReadSingly(1) ? [] : (await singly([ref])).flat();
  });
  return (await allFinished(reads)).flat();
}

function sightingsFor({ recorded, pastLag }: InstanceRef, reading: Reading | undefined): Sighting[] {
  if (reading && !isForeign(reading.vm, recorded)) return [sightingOf(reading)];
  if (!pastLag || !recorded) return [];
  const instance = reading ? replacedInstanceOf(recorded) : goneInstanceOf(recorded);
  return [{ instance, detail: new Uint8Array() }];
}

/**
 * A failed VM that does not run may be removed, and a list can be stale or lack the power state, so
 * only a direct read may say that (P6). Undefined if that read does not show the same VM.
 */
async function confirmed(arm: Arm, listed: Reading | undefined): Promise<Reading | undefined> {
  if (listed?.vm.provisioningState !== 'Failed') return listed;
  if (powerStateOf(listed.vm) === 'running' && faultOf(listed.vm).code) return listed;
  const { id = '', vmId, etag } = listed.vm;
  // A VM can stay Failed for months, and must not cost a read at every resync.
  const key = `${vmId} ${etag} ${powerStateOf(listed.vm)}`;
  const vm = await arm.failedVms.get(key, () => getVm(arm, id));
  if (vm?.provisioningState !== 'Failed') arm.failedVms.forget(key);
  return vm && vm.vmId === vmId ? { ...listed, vm } : undefined;
}

function sightingOf(reading: Reading): Sighting {
  const { code, message } = faultOf(reading.vm);
  const fault = { code, message: redact(message, callContext().secrets) };
  return {
    instance: instanceOf(reading, fault),
    detail: detailOf(reading),
    name: reading.vm.name,
    machineUid: tagValue(reading.vm, MACHINE_TAG),
  };
}
