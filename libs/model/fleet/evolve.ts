import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Cascade } from '../../gen/drover/v1/controller.js';
import type { Commit } from '../../gen/drover/v1/log.js';
import { required } from '../../util/errors.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import type { Resource } from '../common/resource.js';
import { type Aggregate, kindOf } from './kinds.js';

/** Proof that an object was deleted, and of what it held. */
export interface Tombstone {
  ref: ObjectRef;
  removedAt: number;
  cascade?: Cascade;
  providerId?: string;
  released: boolean;
}

const SPEC_EVENTS = new Set(['specFieldChanged', 'replicasChanged', 'providerSpecChanged']);

export function evolveCommit(
  before: Aggregate | undefined,
  commit: Commit,
): { after: Aggregate | undefined; tombstone?: Tombstone } {
  const occasion = { object: required(commit.object, 'object'), time: commit.time };
  const events = commit.events.flatMap(({ kind }) => kind ?? []);
  const { evolveAll } = kindOf(occasion.object);
  if (evolveAll) {
    const begun = before ?? (events[0] && evolve(undefined, events[0], occasion));
    const rest = before ? events : events.slice(1);
    return { after: begun && ({ ...begun, state: evolveAll(begun.state, rest, occasion) } as Aggregate) };
  }
  let after = before;
  for (const event of events) {
    if (event.$case === 'objectRemoved') {
      return { after: undefined, tombstone: bury(after, occasion, event.value.instanceReleased) };
    }
    after = evolve(after, event, occasion);
  }
  const specChanged = before && events.some((event) => SPEC_EVENTS.has(event.$case));
  return { after: specChanged && after ? nextGeneration(after) : after };
}

export function resourceOf(aggregate: Aggregate | undefined): Resource<object> | undefined {
  return aggregate && 'generation' in aggregate.state ? aggregate.state : undefined;
}

function evolve(
  before: Aggregate | undefined,
  event: DomainEvent,
  occasion: Occasion,
): Aggregate | undefined {
  const kind = kindOf(occasion.object);
  const state = before ? kind.evolve(before.state, event, occasion) : kind.begin(event, occasion);
  return state && ({ type: kind.type, state } as Aggregate);
}

function nextGeneration(aggregate: Aggregate): Aggregate {
  const resource = resourceOf(aggregate);
  if (!resource) return aggregate;
  return { ...aggregate, state: { ...resource, generation: resource.generation + 1 } } as Aggregate;
}

function bury(last: Aggregate | undefined, { object, time }: Occasion, released: boolean): Tombstone {
  return {
    ref: object,
    removedAt: time,
    cascade: resourceOf(last)?.deletion?.cascade,
    providerId: last?.type === 'machine' ? last.state.vm?.instance.providerId : undefined,
    released,
  };
}
