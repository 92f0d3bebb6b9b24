// Which of a health check's Machines are due for removal, and what the other unhealthy ones wait for.

import type { HealthAssessed } from '../../../libs/gen/drover/v1/log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { type HealthCheck, isRestricted } from '../../../libs/model/health-check/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { type Hold, pickVictims } from '../../../libs/model/queries/holds.js';
import { liveSetOf, mayBeRemediated } from '../../../libs/model/queries/ownership.js';
import { isCondemned } from '../../../libs/model/queries/removals.js';
import { formatAge } from '../../../libs/resources/columns.js';
import { ANNOTATING_STRATEGY } from '../../../libs/resources/machine-health-check.js';
import type { Wait } from '../../../libs/runtime/decision.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { selects } from '../../../libs/views/machine.js';
import { awaitsGrant } from '../budget/selection.js';
import type { World } from '../shell/decision.js';
import { backoffOf } from './backoff.js';
import { judge } from './verdict.js';

interface Suspect {
  machine: Machine;
  reason: string;
  dueAt: number;
  backoff: number;
  external: boolean;
}

export type HealthWait =
  | Wait<'Timeout' | 'Paused' | 'NodesUnknown'>
  | (Wait<'TooManyUnhealthy'> & { assessment: HealthAssessed })
  | (Wait<'Held'> & { hold: Hold });

export interface Diagnosis {
  selected: Machine[];
  /** Unset while the check judges nothing. */
  assessment?: HealthAssessed;
  due: Suspect[];
  waits: HealthWait[];
}

export function hasRemediator({ spec, annotations }: HealthCheck): boolean {
  return (
    spec.remediationTemplate !== undefined ||
    annotations[Annotation.remediationStrategy] === ANNOTATING_STRATEGY
  );
}

/** Whether the check leaves the Machine to another controller. Without a template, it deletes a Failed one. */
export function remediatesExternally(check: HealthCheck, machine: Machine): boolean {
  return machine.failed ? check.spec.remediationTemplate !== undefined : hasRemediator(check);
}

export function diagnose(check: HealthCheck, world: World): Diagnosis {
  const { fleet, cluster, now } = world;
  if (check.deletion) return { selected: [], due: [], waits: [] };
  // A deleted Machine counts as unhealthy, and one that a budget holds could stop all repair for days.
  const selected = fleet
    .machines()
    .filter((machine) => selects(check, machine) && !awaitsGrant(machine, fleet));
  // An outage is on record until the commit that ends it, which also gives the timers their grace.
  const { attached, outage } = fleet.cluster();
  const paused = Object.hasOwn(check.annotations, Annotation.paused);
  if (!cluster.fresh || !attached || outage)
    return { selected, due: [], waits: [{ reason: paused ? 'Paused' : 'NodesUnknown', objects: [] }] };

  const { assessment, suspects, held } = assess(selected, check, world);
  const objects = suspects.map(({ machine }) => machine.ref);
  const holds = held.map(
    ({ machine, hold }): HealthWait => ({ reason: 'Held', objects: [machine.ref], hold }),
  );
  if (paused) return { selected, due: [], waits: [{ reason: 'Paused', objects }, ...holds] };
  if (isRestricted(assessment))
    return {
      selected,
      assessment,
      due: [],
      waits: [{ reason: 'TooManyUnhealthy', objects, assessment }, ...holds],
    };
  const timeouts = suspects
    .filter(({ dueAt }) => dueAt > now)
    .map(({ machine, dueAt }): HealthWait => ({ reason: 'Timeout', objects: [machine.ref], until: dueAt }));
  return {
    selected,
    assessment,
    due: suspects.filter(({ dueAt }) => dueAt <= now),
    waits: [...timeouts, ...holds],
  };
}

/** A percentage rounds down. */
export function limitOf(maxUnhealthy: number | string, expected: number): number {
  const amount = Number.parseInt(String(maxUnhealthy), 10);
  return Math.max(0, String(maxUnhealthy).endsWith('%') ? Math.floor((expected * amount) / 100) : amount);
}

function assess(selected: Machine[], check: HealthCheck, world: World) {
  const { fleet } = world;
  const verdicts = selected.map((machine) => ({ machine, ...judge(machine, check, world) }));
  const unhealthy = verdicts
    .flatMap(({ machine, due }): Suspect[] => {
      if (!due || !mayBeRemediated(machine, fleet) || isCondemned(machine, fleet)) return [];
      const at = Math.max(due.at, machine.createdAt);
      const external = remediatesExternally(check, machine);
      // Deleting a Machine that no set replaces would heal nothing.
      if (!external && !liveSetOf(machine, fleet)) return [];
      const backoff = external ? 0 : backoffOf(machine, at, check, world);
      return [{ machine, reason: due.reason, dueAt: at + backoff, backoff, external }];
    })
    .sort((a, b) => a.dueAt - b.dueAt);
  const { victims, held } = pickVictims(
    unhealthy.map(({ machine }) => machine),
    fleet,
  );
  const free = new Set(victims);
  const suspects = unhealthy.filter(({ machine }) => free.has(machine));
  const assessment = {
    expected: verdicts.length,
    healthy: verdicts.filter(({ healthy }) => healthy).length,
    limit: limitOf(check.spec.maxUnhealthy, verdicts.length),
    backoffMessage: describeBackoff(suspects, fleet),
  };
  return { assessment, suspects, held };
}

/** It rests on no due time. Each replica has its own, and they would correct each other without end. */
function describeBackoff(suspects: Suspect[], fleet: Fleet): string {
  const [suspect] = suspects
    .filter(({ backoff }) => backoff > 0)
    .sort((a, b) => b.backoff - a.backoff || a.machine.ref.name.localeCompare(b.machine.ref.name));
  if (!suspect) return '';
  const set = liveSetOf(suspect.machine, fleet)?.ref.name;
  const fault = suspect.machine.node?.wasEverReady ? 'turning unhealthy' : 'failing to become ready';
  return `New Machines of ${set} keep ${fault}, so the next is left ${formatAge(suspect.backoff)} longer than its timeout; a change to the template resumes repair`;
}
