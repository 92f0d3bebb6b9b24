import { Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { frozenPartOf, type Launch, slotOf } from '../../../libs/model/launch/state.js';
import { accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { describeHold } from '../../../libs/model/queries/holds.js';
import { required } from '../../../libs/util/errors.js';
import { onClear } from '../launch/leftovers.js';
import { asStepError } from '../node/writer.js';
import type { Rivals } from '../rivals/rivals.js';
import type { Shell } from '../shell/shell.js';

/** Takes one step in removing what the Machine's launches left. */
export function clearLeftovers(
  { tasks, cloud, store, fleet }: Shell,
  machine: Machine,
  rivals?: Rivals,
): void {
  tasks.run(machine.ref, 'clear', async () => {
    const launchId = required(machine.leftovers?.launchIds[0], 'the launch that left resources');
    const launch = fleet.launch(launchId);
    // Damage has taken its record. Without that nothing may be removed, so what it left shows as strays.
    if (!launch)
      return store.changeMachine(machine.ref, { reason: 'clear' }, (current, world) =>
        onClear(current, launchId, { $case: 'cleared', value: {} }, world),
      );
    const account = { ...accountOf(machine), region: launch.account.region };
    const discarded = machine.discarded?.launchId === launch.ref.name ? machine.discarded : undefined;
    const result = await requireNoRival(machine, launch, rivals).then(
      () =>
        cloud.call(account, Purpose.DELETE, (actuator, scope) =>
          actuator.clear({ scope, ...frozenPartOf(launch), discarded }),
        ),
      (error: unknown) => ({ $case: 'error' as const, value: asStepError(error) }),
    );
    await store.changeMachine(machine.ref, { reason: 'clear', object: launch.ref }, (current, world) =>
      onClear(current, launch.ref.name, result, world),
    );
  });
}

/** What a launch left can include a VM that never ran, and the Machine API would take that by its name. */
async function requireNoRival({ ref }: Machine, launch: Launch, rivals: Rivals | undefined): Promise<void> {
  const providerId = launch.slots[slotOf(launch, ref)]?.providerId;
  const holder = providerId && (await rivals?.read())?.holderOf(providerId, ref.name);
  if (holder) throw new Error(describeHold({ reason: 'TwoManagers', rival: holder }));
}
