// What each set and each health check of a fleet is about to do.
import type { Machine } from '../../../../libs/model/machine/state.js';
import { membersOf } from '../../../../libs/model/queries/membership.js';
import { asksForRelease } from '../../../../libs/resources/set-options.js';
import { previewSet, type SetPreview } from '../../machine-set/preview.js';
import type { World } from '../../shell/decision.js';
import { type HealingPreview, previewHealing } from './healing.js';

/** The maps are by the uid of a set or a check. A set that is being deleted is left out. */
export interface Outlook {
  sets: Map<string, SetPreview>;
  members: Map<string, Machine[]>;
  checks: Map<string, HealingPreview>;
  /** All that a set or a check removes or replaces. */
  going: Set<Machine>;
}

export function outlookOf(world: World): Outlook {
  const { fleet } = world;
  const outlook: Outlook = { sets: new Map(), members: new Map(), checks: new Map(), going: new Set() };
  const replaceable = new Set<Machine>();
  const lose = (machines: Machine[]) => {
    for (const machine of machines) {
      outlook.going.add(machine);
      replaceable.delete(machine);
    }
  };

  for (const set of fleet.machineSets().filter(({ deletion }) => !deletion)) {
    const preview = previewSet(set, fleet);
    const members = membersOf(fleet, set);
    outlook.sets.set(set.ref.uid, preview);
    outlook.members.set(set.ref.uid, members);
    for (const machine of preview.held ? [] : [...members, ...preview.adopt])
      if (!asksForRelease(machine.annotations)) replaceable.add(machine);
    lose([...preview.remove, ...preview.replace]);
  }
  for (const check of fleet.healthChecks()) {
    const preview = previewHealing(check, replaceable, world);
    outlook.checks.set(check.ref.uid, preview);
    lose(preview.replace);
  }
  return outlook;
}
