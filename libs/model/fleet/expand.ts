// Reads what abridge.ts has left out of a commit, from the object that it takes after.
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { type Commit, JsonEdits, type Likeness } from '../../gen/drover/v1/log.js';
import { type Json, objectAt, valueAt } from '../../util/json.js';
import { type DomainEvent, event } from '../common/events.js';
import { withEdits } from '../common/json-edits.js';
import { digestOf, parseShared, stringifyShared } from '../common/shared-json.js';
import type { Aggregate } from './kinds.js';

const MOST_VARIANTS = 256;
/** By base and edits, so that the Machines of one size share one copy. */
const variants = new WeakMap<object, Map<string, Json | undefined>>();

/** Only a subject's first event can have one, and that is the first of its commit. */
export function likenessIn({ events: [first] }: Commit): Likeness | undefined {
  const kind = first?.kind;
  return kind?.$case === 'objectCreated' || kind?.$case === 'launchSealed' ? kind.value.like : undefined;
}

/** The part of an object that another can take after. */
export function baseIn(source: Aggregate | undefined): object | undefined {
  if (source?.type === 'machineSet') return source.state.spec.template;
  return source?.type === 'launch' ? (parseShared(source.state.requestJson) as object) : undefined;
}

/** Undefined if the base is not the one that the writer saw: it has changed or gone since, or damage took it. */
export function expand(
  commit: Commit,
  baseOf: (source: ObjectRef) => object | undefined,
): Commit | undefined {
  const like = likenessIn(commit);
  if (!like) return commit;
  const base = like.source && baseOf(like.source);
  if (!base || digestOf(base) !== like.digest) return undefined;
  const value = variantOf(base, like.edits ?? JsonEdits.create());
  const events = commit.events.map(({ kind }, index) => ({
    kind: kind && index === 0 ? filled(kind, value) : kind,
  }));
  return { ...commit, events };
}

function filled(first: DomainEvent, value: Json | undefined): DomainEvent {
  if (first.$case === 'launchSealed')
    return event('launchSealed', { ...first.value, requestJson: stringifyShared(value as object) });
  if (first.$case !== 'objectCreated') return first;
  const textsIn = (field: string) => objectAt(value, 'metadata', field) as Record<string, string>;
  return event('objectCreated', {
    ...first.value,
    labels: textsIn('labels'),
    annotations: textsIn('annotations'),
    specJson: stringifyShared(valueAt(value, 'spec') as object),
  });
}

function variantOf(base: object, edits: JsonEdits): Json | undefined {
  const known = variants.get(base) ?? new Map<string, Json | undefined>();
  const key = JSON.stringify(edits);
  if (known.size >= MOST_VARIANTS) known.clear();
  if (!known.has(key)) variants.set(base, known.set(key, withEdits(base, edits)));
  return known.get(key);
}
