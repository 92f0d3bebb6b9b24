// What each resource of a Network calls for next, and when.
import { ResourceState } from '../../gen/drover/v1/network_actuator.js';
import type { Fleet } from '../fleet/fleet.js';
import { chosenOf, isInDoubt, isInPlace, ownCopies, type Part } from '../network/part.js';
import { isPlanned, type Network, planIsRejected } from '../network/state.js';
import { machinesHolding } from './network-use.js';

export type PartStep =
  { type: 'create' | 'look'; dueAt: number } | { type: 'delete'; dueAt: number; id: string };

/** The steps that the part's state calls for. Each has a delay of its own (P2). */
export function stepsOf(network: Network, part: Part): PartStep[] {
  const doomed = doomedCopies(network, part);
  const deletes = doomed.filter(({ state }) => state !== ResourceState.DELETING);
  const isAwaited = !network.tearingDown && chosenOf(part) && !isInPlace(part) && !part.failure?.final;
  const looks = isInDoubt(part) || isAwaited || deletes.length < doomed.length;
  return [
    ...(looks ? [{ type: 'look' as const, dueAt: part.lookAt }] : []),
    ...deletes.map(({ id, deleteAt }) => ({ type: 'delete' as const, dueAt: deleteAt, id })),
    ...(mayCreate(network, part) ? [{ type: 'create' as const, dueAt: part.createAt }] : []),
  ];
}

export function needsPlan(network: Network): boolean {
  return !network.deletion && !isPlanned(network) && !planIsRejected(network);
}

/** Nothing of it exists, and nothing can still appear. */
export function isCleared(part: Part): boolean {
  return ownCopies(part).length === 0 && !isInDoubt(part);
}

/** Direct or not. */
export function dependenciesOf({ parts }: Network, part: Part): Part[] {
  return reach(parts, part, (from, to) => from.plan.dependsOn.includes(to.plan.key));
}

/** What Drover would write to the cloud for this Network if it were not only observing. One line each. */
export function pendingNetworkWrites(network: Network, fleet: Fleet): string[] {
  if (network.deletion && machinesHolding(network, fleet).length > 0) return [];
  const writes = network.parts.flatMap((part) => {
    const { kind, name } = part.plan;
    const doomed = ownCopies(part).filter(({ id }) => network.deletion || id !== part.chosenId);
    const wanted = !network.deletion && !part.chosenId && !part.failure?.final;
    return [
      ...doomed.map(({ id }) => `delete ${kind} ${name} (${id})`),
      ...(wanted ? [`create ${kind} ${name}`] : []),
    ];
  });
  return needsPlan(network) ? [...writes, 'create the resources that are not planned yet'] : writes;
}

function mayCreate(network: Network, part: Part): boolean {
  if (network.deletion || part.chosenId || part.failure?.final || part.unanswered) return false;
  // What it replaces goes first, since the two may share a name or an address.
  if (ownCopies(part).length > 0) return false;
  return part.plan.dependsOn.every((key) =>
    network.parts.some((other) => other.plan.key === key && isInPlace(other)),
  );
}

function doomedCopies(network: Network, part: Part) {
  const copies = ownCopies(part);
  if (!network.tearingDown) return copies.filter(({ id }) => id !== part.chosenId);
  const dependents = reach(network.parts, part, (from, to) => to.plan.dependsOn.includes(from.plan.key));
  return dependents.every(isCleared) ? copies : [];
}

function reach(parts: Part[], start: Part, leadsTo: (from: Part, to: Part) => boolean): Part[] {
  const found = new Set([start]);
  for (const from of found) for (const to of parts) if (leadsTo(from, to)) found.add(to);
  return [...found].slice(1);
}
