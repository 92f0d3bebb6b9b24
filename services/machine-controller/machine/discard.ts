// A creation that the cloud accepts and then fails counts as a refused launch, once what it made is gone.
import { event } from '../../../libs/model/common/events.js';
import { slotOf } from '../../../libs/model/launch/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { gate } from '../../../libs/runtime/gate.js';
import { onLaunchError } from '../launch/claim.js';
import { launchOf } from '../launch/decide.js';
import { leftoversAre } from '../launch/leftovers.js';
import { candidateNodes } from '../node/link.js';
import { clearingOf } from '../removal/writes.js';
import { specDigest } from '../shell/blueprint.js';
import type { World } from '../shell/decision.js';

/** Undefined unless the log proves that the Machine's own launch made the instance, and that it never ran. */
export function discardFailedInstance(machine: Machine, world: World): Decision | undefined {
  const { vm, node, ref, leftovers, discards } = machine;
  const error = vm?.instance.failure;
  if (!vm?.seen || !error || vm.started || vm.takenOver || machine.rival) return undefined;
  const { launchId } = vm.instance;
  const launch = world.fleet.launch(launchId);
  if (!launch?.slots[slotOf(launch, ref)] || node || candidateNodes(machine, world).length > 0)
    return undefined;

  const sameSpec = launch.blueprintKey.endsWith(specDigest(machine.spec));
  const events = [
    event('instanceDiscarded', { launchId, error }),
    leftoversAre([launchId, ...(leftovers?.launchIds ?? [])]),
    ...(sameSpec ? onLaunchError(machine, error, world, discards) : []),
  ];
  return gate({ events, writes: () => [clearingOf(machine), launchOf(machine)] }, world);
}
