// What each set and each health check of a fleet is about to do, by their own deciders.

import type { Machine } from '../../../../libs/model/machine/state.js';
import { remediationOf } from '../../../../libs/model/queries/removals.js';
import { diagnose, type HealthWait } from '../../health-check/diagnosis.js';
import type { SetHold } from '../../machine-set/take-over.js';
import type { DryRun } from './dry-run.js';

export interface SetOutlook {
  /** How many Machines the set grows by. Each one in `replace` gives way to a new one besides. */
  create: number;
  adopt: Machine[];
  remove: Machine[];
  replace: Machine[];
  hold?: SetHold;
}

interface CheckOutlook {
  replace: Machine[];
  /** Those that it leaves to a remediator. */
  remediate: Machine[];
  waits: HealthWait[];
}

/** The maps are by the uid of a set or a check. A set that is being deleted is left out. */
export interface Outlook {
  sets: Map<string, SetOutlook>;
  checks: Map<string, CheckOutlook>;
  /** The uids of all that a set or a check removes or replaces. */
  going: Set<string>;
}

/** Lets the sets act on the dry run's fleet, so it is the last thing to ask of one. */
export function outlookOf(run: DryRun): Outlook {
  const { fleet, world } = run;
  const live = fleet.machineSets().filter(({ deletion }) => !deletion);
  const sets = new Map(live.map(({ ref }) => [ref.uid, run.letAct(ref)]));
  const uidsOf = (machines: Machine[]) => machines.map(({ ref }) => ref.uid);
  const going = new Set([...sets.values()].flatMap(({ remove, replace }) => uidsOf([...remove, ...replace])));
  const checks = fleet.healthChecks().map((check): [string, CheckOutlook] => {
    const { due, waits } = diagnose(check, world);
    const replace = due.flatMap(({ machine, external }) =>
      external || going.has(machine.ref.uid) ? [] : machine,
    );
    for (const uid of uidsOf(replace)) going.add(uid);
    const remediate = due.flatMap(({ machine, external }) =>
      external && !remediationOf(machine, fleet) ? machine : [],
    );
    return [check.ref.uid, { replace, remediate, waits }];
  });
  return { sets, checks: new Map(checks), going };
}
