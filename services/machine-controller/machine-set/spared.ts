// The members that a set would remove or replace, were they not held.

import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { differsFromTemplate } from '../../../libs/model/machine-set/rollout-template.js';
import { evolveMachineSet, type MachineSet } from '../../../libs/model/machine-set/state.js';
import { describeHold, type Held, type Hold, holdOn } from '../../../libs/model/queries/holds.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { awaitsTakeOver } from '../../../libs/model/queries/rollout.js';
import { rollsOut } from '../../../libs/resources/set-options.js';
import { groupBy } from '../../../libs/util/collections.js';
import { listOf } from '../../../libs/util/text.js';
import type { World } from '../shell/decision.js';
import { cutOf } from './victims.js';

interface Spared extends Held {
  from: 'remove' | 'replace';
}

export function sparedBy(set: MachineSet, fleet: Fleet): Spared[] {
  if (awaitsTakeOver(set)) return [];
  const members = membersOf(fleet, set);
  const { victims, held } = cutOf(set, fleet);
  const judged = new Set([...victims, ...held.map(({ machine }) => machine)]);
  const differing = members.filter(
    (each) => rollsOut(set.annotations) && !judged.has(each) && differsFromTemplate(each, set),
  );
  return [
    ...held.map((each): Spared => ({ ...each, from: 'remove' })),
    ...differing.flatMap((machine): Spared | [] => {
      const hold = holdOn(machine, fleet);
      return hold ? { machine, hold, from: 'replace' } : [];
    }),
  ];
}

/** For a write that lowers the count further than the set can follow. */
export function warningsOfSurplus(set: MachineSet, changes: DomainEvent[], { fleet, now }: World): string[] {
  if (!changes.some(({ $case }) => $case === 'replicasChanged')) return [];
  const changed = changes.reduce((state, change) => evolveMachineSet(state, change, now), set);
  const surplus = sparedBy(changed, fleet).filter(({ from }) => from === 'remove');
  return describeSpared(surplus).map(({ text }) => `MachineSet ${set.ref.name} ${text}`);
}

/** One predicate of the set for each cause. */
export function describeSpared(spared: Spared[]): { text: string; hold: Hold }[] {
  return [...groupBy(spared, ({ from, hold }) => `${from} ${hold.reason}`).values()].map((group) => {
    const [{ from, hold }] = group;
    const names = listOf(group.map(({ machine }) => machine.ref.name).sort());
    const subject = group.length > 1 ? `any of ${names}` : names;
    return { text: `does not ${from} ${subject} for now: ${describeHold(hold)}`, hold };
  });
}
