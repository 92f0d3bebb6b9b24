// Which Machines a health check would delete, by its own verdicts.

import { type HealthCheck, isRestricted } from '../../../../libs/model/health-check/state.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { type Held, pickVictims } from '../../../../libs/model/queries/holds.js';
import { matches } from '../../../../libs/resources/selector.js';
import { Annotation } from '../../../../libs/schema/well-known.js';
import { labelsOf } from '../../../../libs/views/machine.js';
import { backoffOf } from '../../health-check/backoff.js';
import { limitOf } from '../../health-check/decide.js';
import { judge } from '../../health-check/verdict.js';
import type { World } from '../../shell/decision.js';

export interface HealingPreview {
  replace: Machine[];
  /** Unhealthy, with a timeout that is still running. */
  later: Machine[];
  /** Unhealthy, and yet not to be removed. */
  spared?: Held[];
  /** Why it replaces nothing for now. */
  held?: string;
}

/** `replaceable` are the Machines that a set would keep, and would replace if they went. */
export function previewHealing(check: HealthCheck, replaceable: Set<Machine>, world: World): HealingPreview {
  const { fleet, cluster, now } = world;
  const { ref, spec, annotations, deletion } = check;
  const none = { replace: [], later: [] };
  if (deletion) return none;
  if (Object.hasOwn(annotations, Annotation.paused)) return { ...none, held: 'it is paused' };
  if (!cluster.fresh) return { ...none, held: "the cluster's Nodes cannot be read" };

  const verdicts = fleet
    .machines()
    .filter((machine) => machine.ref.namespace === ref.namespace && matches(spec.selector, labelsOf(machine)))
    .map((machine) => ({ machine, ...judge(machine, check, world) }));
  const expected = verdicts.length;
  const healthy = verdicts.filter((each) => each.healthy).length;
  const limit = limitOf(spec.maxUnhealthy, expected);
  if (isRestricted({ expected, healthy, limit, backoffMessage: '' }))
    return {
      ...none,
      held: `${expected - healthy} Machines are unhealthy, and maxUnhealthy allows ${limit}`,
    };

  const dueAt = new Map(
    verdicts.flatMap(({ machine, due }) =>
      due && replaceable.has(machine)
        ? [[machine, Math.max(due.at, machine.createdAt) + backoffOf(machine, check, fleet)] as const]
        : [],
    ),
  );
  const timeOf = (machine: Machine) => dueAt.get(machine) ?? 0;
  const { victims, held } = pickVictims(
    [...dueAt.keys()].sort((a, b) => timeOf(a) - timeOf(b)),
    fleet,
  );
  return {
    replace: victims.filter((each) => timeOf(each) <= now),
    later: victims.filter((each) => timeOf(each) > now),
    spared: held,
  };
}
