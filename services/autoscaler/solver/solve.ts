// Puts a problem to the planner.
import { qualifiedName } from '../../../libs/kube/objects.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { loadOf } from '../../../libs/planner/loads.js';
import { planMoves } from '../../../libs/planner/plan-moves.js';
import type { Limit, Move, PlannedNode, Stay } from '../../../libs/planner/types.js';
import { addFromTemplate } from '../../../libs/scheduler/estimate.js';
import { Simulation } from '../../../libs/scheduler/simulation.js';
import { groupBy } from '../../../libs/util/collections.js';
import { fenced } from './fences.js';
import type { Bound, FoundMove, KnownSurroundings, Offer, Problem, Site, Solution } from './problem.js';

const TOOK_PODS = 'it takes the pods of other Nodes';

export function solve(problem: Problem): Solution {
  const { sites, offers, originals } = fenced(problem);
  const simulation = simulationOf(sites, problem.surroundings);
  let nodes = sites.flatMap(({ host: { name }, moving: pods, terms }): PlannedNode | [] =>
    terms ? { ...terms, name, pods } : [],
  );
  let { bounds } = problem;
  const solution: Solution = { moves: [], stays: {} };
  for (let round = 0; round < problem.rounds; round++) {
    const { moves, stays } = planMoves({ simulation, nodes, choices: offers, limits: bounds.map(limitOf) });
    for (const [name, stay] of stays) solution.stays[name] ??= describeStay(stay);
    if (moves.length === 0) break;
    for (const move of moves) {
      const { found, filled } = apply(move, `${round}/`, simulation, originals);
      solution.moves.push(found);
      for (const name of move.remove) delete solution.stays[name];
      nodes = nodes
        .filter(({ name }) => !move.remove.includes(name))
        .map((node) => (filled.has(node.name) ? { ...node, stays: TOOK_PODS } : node));
      bounds = bounds.map((bound) => after(found, bound));
    }
  }
  return solution;
}

function simulationOf(
  sites: Site[],
  { namespaces, claims, volumes, classes }: KnownSurroundings,
): Simulation {
  const simulation = new Simulation({
    namespaceLabels: (name) => namespaces.get(name),
    claim: (namespace, name) => claims.get(`${namespace}/${name}`),
    volume: (name) => volumes.get(name),
    storageClass: (name) => classes.get(name),
    volumeLimits: () => ({}),
  });
  for (const { host, fixed, moving } of sites) simulation.addHost(host, [...fixed, ...moving]);
  return simulation;
}

function limitOf({ room, takes, frees, duringOverlap }: Bound): Limit<Offer> {
  return {
    room,
    takes: ({ id }) => takes.get(id) ?? 0,
    ...(!duringOverlap && { frees: ({ name }) => frees.get(name) ?? 0 }),
  };
}

function after({ remove, add }: FoundMove, bound: Bound): Bound {
  const freed = remove.reduce((sum, name) => sum + (bound.frees.get(name) ?? 0), 0);
  const taken = add.reduce((sum, { choice }) => sum + (bound.takes.get(choice) ?? 0), 0);
  return { ...bound, room: bound.room + freed - taken };
}

/** Makes the move in the simulation, and counts its loads by the pods as they really are. */
function apply(
  { remove, add, placements }: Move<Offer>,
  prefix: string,
  simulation: Simulation,
  originals: ReadonlyMap<Pod, Pod>,
): { found: FoundMove; filled: ReadonlySet<string> } {
  const realLoadOf = (pods: readonly Pod[]) => loadOf(pods.map((pod) => originals.get(pod) ?? pod));
  for (const name of remove) simulation.removeHost(name);
  for (const { choice, name, pods } of add) {
    addFromTemplate(simulation, choice.template, prefix + name);
    for (const pod of pods) simulation.place(pod, prefix + name);
  }
  const arrivals = groupBy(placements.keys(), (pod) => placements.get(pod) ?? '');
  for (const { name } of add) arrivals.delete(name);
  const destinations = [...arrivals].map(([node, pods]) => {
    for (const pod of pods) simulation.place(pod, node);
    const all = realLoadOf(simulation.podsOn(node));
    return {
      node,
      load: Object.fromEntries(Object.keys(realLoadOf(pods)).map((key) => [key, all[key] ?? 0])),
    };
  });
  const found = {
    remove,
    add: add.map(({ choice, pods }) => ({ choice: choice.id, load: realLoadOf(pods) })),
    destinations,
    pods: [...placements.keys()].filter(({ spec }) => spec.nodeName).length,
  };
  return { found, filled: new Set(arrivals.keys()) };
}

function describeStay(stay: Stay): string {
  switch (stay.reason) {
    case 'blocked':
      return stay.detail;
    case 'noPlace':
      return `no other Node, and no size that may be bought, suits pod ${qualifiedName(stay.pod)}`;
    // One text for both, or a busy cluster would write a verdict for each Node after each plan.
    case 'takesPods':
    case 'noSaving':
      return 'no layout without it was found that saves enough to pay for the move';
  }
}
