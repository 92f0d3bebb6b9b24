// What the fleet must know of a kind of subject. fleet/kinds.ts lists them.

import { StoredNothing, StoredResource } from '../../gen/common/stored.js';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { ObjectCreated } from '../../gen/drover/v1/log.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import type { DomainEvent, Occasion } from './events.js';
import { createResource, evolveResource, type Resource } from './resource.js';
import { type MessageFor, type StoredForm, storedForm } from './stored-form.js';
import { COMMON_TIMES, type TimeRole, type TimeRoles } from './time-roles.js';

/** A text is a uid, a name or a launch's id. */
type Reference = Pick<ObjectRef, 'uid' | 'name'> | string | undefined;

type Refers<T> = T extends ObjectRef
  ? true
  : T extends readonly (infer Item)[]
    ? Refers<Item>
    : T extends object
      ? ReferringFields<T> extends never
        ? never
        : true
      : never;

type ReferringFields<T> = {
  [Key in keyof T]-?: Key extends 'launchId' | 'launchIds' | `${string}${'Uid' | 'Uids'}`
    ? Key
    : true extends Refers<T[Key]>
      ? Key
      : never;
}[keyof T];

/**
 * By field, the objects that compaction must not forget while the state lives. A field that holds an
 * ObjectRef, a `launchId` or a `...Uid` at any depth does not compile until it has a row.
 */
type References<State, Own> = {
  [Key in keyof State]?: (value: NonNullable<State[Key]>) => Reference | Reference[];
} & Record<ReferringFields<Own>, unknown>;

export const itself = <T>(value: T) => value;

export interface Kind<Type extends string, State> {
  /** Tells the kinds of `Aggregate` apart. */
  type: Type;
  /** The state after a subject's first event. Undefined if that cannot be the first, as in a damaged log. */
  begin(event: DomainEvent, occasion: Occasion): State | undefined;
  evolve(state: State, event: DomainEvent, occasion: Occasion): State;
  /** In place of `evolve`, for a state that is too large to be copied for each of a commit's events. */
  evolveAll?(state: State, events: DomainEvent[], occasion: Occasion): State;
  /** Reshapes the state in a snapshot of version 1, where a new name is not enough. */
  fromVersion1?(state: JsonObject): JsonObject;
  forms: StoredForm[];
  /** Uids, names and launch ids. */
  referencesOf(state: State): string[];
  times: Record<string, TimeRole>;
}

/** `Own` is the part of the state that the kind's message stores. */
interface Declaration<Type, State, Own, Stored, Shared> {
  type: Type;
  stored: MessageFor<Own, Stored, Shared>;
  /** Fields that can be large, and the same in many objects. */
  shared?: Shared[];
  references: NoInfer<References<State, Own>>;
  times: NoInfer<TimeRoles<Own>>;
}

/** A subject that only Drover writes. */
export function internalKind<
  Type extends string,
  State extends { ref: ObjectRef },
  Stored,
  Shared extends string = never,
>(
  kind: Declaration<Type, State, Omit<State, 'ref'>, Stored, Shared> &
    Pick<Kind<Type, State>, 'begin' | 'evolve' | 'evolveAll' | 'fromVersion1'>,
): Kind<Type, State> {
  return {
    ...kind,
    forms: [storedForm(kind.stored, kind.shared)],
    referencesOf: (state) => textsOf(state, kind.references),
    times: { ...COMMON_TIMES, ...kind.times },
  };
}

const SHARED_BY_RESOURCES = ['annotations', 'spec', 'status', 'managers'] as const;
const RESOURCE_MESSAGE: MessageFor<
  Omit<Resource, 'ref'>,
  StoredResource,
  (typeof SHARED_BY_RESOURCES)[number]
> = StoredResource;
const RESOURCE_FORM = storedForm(RESOURCE_MESSAGE, [...SHARED_BY_RESOURCES]);

/** A kind that users apply. It declares only what it has besides a `Resource`. */
export function resourceKind<
  Type extends string,
  State extends Resource<object>,
  Stored,
  Shared extends string = never,
>(
  kind: Declaration<Type, State, Omit<State, keyof Resource>, Stored, Shared> & {
    create(created: ObjectCreated, occasion: Occasion): State;
    evolve(state: NoInfer<State>, event: DomainEvent, time: number): NoInfer<State>;
  },
): Kind<Type, State> {
  return {
    type: kind.type,
    begin: (event, occasion) =>
      event.$case === 'objectCreated' ? kind.create(event.value, occasion) : undefined,
    evolve: (state, event, { time }) => kind.evolve(state, event, time),
    forms: [RESOURCE_FORM, storedForm(kind.stored, kind.shared)],
    referencesOf: (state) => textsOf(state, { owners: itself, ...kind.references }),
    times: { ...COMMON_TIMES, ...kind.times },
  };
}

/** A kind that is only what users wrote. */
export function plainKind(references: References<Resource, object> = {}): Kind<'resource', Resource> {
  return resourceKind({
    type: 'resource',
    create: createResource<JsonObject>,
    evolve: evolveResource,
    stored: StoredNothing,
    references,
    times: {},
  });
}

function textsOf(state: object, references: object): string[] {
  const found = Object.entries(references).flatMap(([field, pick]): Reference | Reference[] => {
    const value = valueAt(state, field);
    return value === undefined ? [] : pick(value);
  });
  return found.flatMap((each) => (typeof each === 'object' ? [each.uid, each.name] : (each ?? [])));
}
