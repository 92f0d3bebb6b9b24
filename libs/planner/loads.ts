// Finds a planned layout again, for pods that may have been made after the plan.

import type { Pod } from '../kube/scheduling.js';
import { likenessOf } from '../scheduler/likeness.js';
import { obtain } from '../scheduler/memo.js';
import { needsOf } from '../scheduler/needs.js';
import type { Simulation } from '../scheduler/simulation.js';
import { groupBy } from '../util/collections.js';
import type { Load } from './types.js';

export function loadOf(pods: readonly Pod[]): Load {
  const load: Load = {};
  for (const alike of groupBy(pods, (pod) => needsOf(pod).key).values())
    load[likenessOf(alike[0])] = alike.length;
  return load;
}

/** The places that the hosts' loads still have for pods. */
export class Vacancies {
  private readonly byLikeness = new Map<string, Map<string, number>>();

  constructor(
    private readonly simulation: Simulation,
    loads: ReadonlyMap<string, Load>,
  ) {
    for (const [host, load] of loads) {
      if (!simulation.hasHost(host)) continue;
      const held = loadOf(simulation.podsOn(host).filter(({ metadata }) => !metadata.deletionTimestamp));
      for (const [likeness, count] of Object.entries(load)) {
        const free = count - (held[likeness] ?? 0);
        if (free > 0) obtain(this.byLikeness, likeness, () => new Map<string, number>()).set(host, free);
      }
    }
  }

  /** Places the pod on a host that awaits one like it, and that the scheduler would accept now. */
  fill(pod: Pod, only?: string): string | undefined {
    const hosts = this.byLikeness.get(likenessOf(pod));
    for (const [host, free] of hosts ?? []) {
      if ((only !== undefined && host !== only) || this.simulation.whyNot(pod, host)) continue;
      this.simulation.place(pod, host);
      if (free > 1) hosts?.set(host, free - 1);
      else hosts?.delete(host);
      return host;
    }
    return undefined;
  }
}

/** Gives the pods that the loads have no place for. Call it before a first fit, which would spoil a tight layout. */
export function placeAsPlanned(
  simulation: Simulation,
  pods: readonly Pod[],
  loads: ReadonlyMap<string, Load>,
  placed?: Map<Pod, string>,
): Pod[] {
  const vacancies = new Vacancies(simulation, loads);
  let left = [...pods];
  // One pod can let in another, by affinity or spread.
  for (let before = -1; before !== left.length; ) {
    before = left.length;
    left = left.filter((pod) => {
      const host = vacancies.fill(pod);
      if (host) placed?.set(pod, host);
      return !host;
    });
  }
  return left;
}
