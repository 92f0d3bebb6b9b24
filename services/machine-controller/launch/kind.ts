import { machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Launch } from '../../../libs/model/launch/state.js';
import type { Reconciled } from '../shell/kind.js';
import type { Shell } from '../shell/shell.js';
import { decideLaunch, type LaunchEffect } from './decide.js';
import { LAUNCH_TASK, runLaunchEffect } from './sender.js';

export const launches: Reconciled<Launch, LaunchEffect, { shell: Shell }> = {
  // An attempt is due again only if its answer cannot come any more.
  decide: (launch, world, { isRunning, silentSince }) =>
    isRunning(launch.ref, LAUNCH_TASK) ? {} : decideLaunch(launch, world, silentSince(launch)),
  run: (effect, launch, { shell }) => runLaunchEffect(shell, launch, effect),
  affectedBy(change, fleet) {
    const launch = fleet.launch(machineOf(change.before)?.claim);
    return launch && !launch.closed ? [launch.ref] : [];
  },
};
