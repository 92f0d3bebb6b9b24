// Tests, on a trial's one VM, what the clouds' documents leave open and the launch protocol relies on.

import type { Scope, Sighting } from '../../../libs/gen/drover/v1/actuator.js';
import { type CloudError, ErrorClass, type Instance, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { frozenPartOf, type Launch } from '../../../libs/model/launch/state.js';
import { accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import {
  failedCheck,
  failedWith,
  notChecked,
  passed,
  type Verdict,
  warned,
} from '../../../libs/providers/aspects.js';
import { canonicalProviderId } from '../../../libs/providers/provider-id.js';
import { isNamesake } from '../launch/sweep.js';
import { instanceRefOf } from '../machine/observer.js';
import type { Actuator } from '../shell/cloud.js';
import type { Shell } from '../shell/shell.js';
import type { Watch } from './watch.js';

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5000;

const launchOf = (machine: Machine | undefined, fleet: Fleet) => fleet.launch(machine?.vm?.instance.launchId);
const isSame = (a: Instance | undefined, b: Instance) =>
  a !== undefined && canonicalProviderId(a.providerId) === canonicalProviderId(b.providerId);

/** How long after the launch's answer a read by id, a read by token and the list each show the VM. */
export async function measureLag({ cloud, clock, fleet, store }: Shell, watch: Watch): Promise<Verdict[]> {
  const machine = watch.machine();
  const launch = launchOf(machine, fleet);
  const vm = machine?.vm;
  const { missingTimeout } = store.world().policy;

  type Shown = {
    result?: { $case: 'shown'; value: (Instance | undefined)[] } | { $case: 'error'; value: CloudError };
  };
  const shown = (value: (Instance | undefined)[]): Shown => ({ result: { $case: 'shown', value } });
  const measure = async (
    read: (actuator: Actuator, scope: Scope, known: { machine: Machine; launch: Launch }) => Promise<Shown>,
  ): Promise<Verdict> => {
    if (!machine || !vm || !launch) return notChecked('the Machine has no VM any more');
    for (let reads = 1, pause = FIRST_PAUSE_MS; ; reads++, pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
      const result = await cloud.call(accountOf(machine), Purpose.TRIAL, (actuator, scope) =>
        read(actuator, scope, { machine, launch }),
      );
      const durationMs = Math.round(clock.now() - vm.acquiredAt);
      if (result.$case === 'error') return { ...notChecked('the read failed'), error: result.value };
      if (result.value.some((each) => isSame(each, vm.instance)))
        return {
          ...passed(
            reads === 1 ? 'the first read shows the VM' : `read ${reads} is the first to show the VM`,
          ),
          durationMs,
        };
      if (durationMs > missingTimeout)
        return {
          ...failedCheck('reads lag for longer than Drover waits', 'Raise DROVER_MISSING_TIMEOUT.'),
          durationMs,
        };
      if (!watch.machine()?.vm || !(await watch.pause(pause)))
        return { ...notChecked('no read showed the VM before the trial ended'), durationMs };
    }
  };
  const instancesIn = (sightings: Sighting[]) => shown(sightings.map(({ instance }) => instance));

  return Promise.all([
    measure(async (actuator, scope, known) => {
      const { result } = await actuator.describe({ scope, instances: [instanceRefOf(known.machine)] });
      return result?.$case === 'error' ? { result } : instancesIn(result?.value.sightings ?? []);
    }),
    measure(async (actuator, scope, known) => {
      const { result } = await actuator.findLaunched({ scope, ...frozenPartOf(known.launch) });
      return result?.$case === 'error' ? { result } : shown(result?.value.instances ?? []);
    }),
    measure(async (actuator, scope, known) => {
      const { result } = await actuator.list({ scope, clusterIds: [known.launch.clusterId] });
      return result?.$case === 'error'
        ? { result }
        : instancesIn([...(result?.value.sightings ?? []), ...(result?.value.partialSightings ?? [])]);
    }),
  ]);
}

/** Sends the launch again, as after a crash. It is on record first, so the sweep ends whatever it may make. */
export async function replayToken(
  { cloud, fleet, store }: Shell,
  machine: Machine | undefined,
): Promise<Verdict> {
  const launch = launchOf(machine, fleet);
  const held = machine?.vm?.instance;
  if (!launch?.closed || !held || machine.deletion) return notChecked('the Machine has no VM any more');
  if (launch.members.length > 1)
    return notChecked('Machines of the set shared its launch', 'Try again while the set does not grow.');

  await store.change(launch.ref, { reason: 'trial', object: machine.ref }, ({ now }) => ({
    events: [event('attemptStarted', { attempt: launch.attempts.length + 1, retryAt: now })],
  }));
  const result = await cloud.call(launch.account, Purpose.TRIAL, (actuator, scope) =>
    actuator.launch({ scope, ...frozenPartOf(launch), replay: true }),
  );
  const remedy = 'Please report this: after a crash, a Machine could have two VMs until the sweep ends one.';
  if (result.$case === 'launched') {
    const others = result.value.instances.filter((each) => !isSame(each, held) || isNamesake(each, held));
    return others.length === 0
      ? passed('the same request gave the same VM, and no other')
      : failedCheck(
          `the same request made another VM, ${others[0]?.id}, which the sweep ends at the next list`,
          remedy,
        );
  }
  if (result.$case === 'unfinished') return notChecked(`the actuator waits for ${result.value.waitingFor}`);
  const error = result.value;
  if (result.$case === 'tokenSpent')
    return { ...warned('the cloud made no second VM, but did not give the first either'), error };
  return result.$case === 'unclear' && error.errorClass === ErrorClass.INVALID
    ? { ...failedWith(error), remedy }
    : { ...notChecked('the request got no verdict'), error };
}
