// A commit stores a large value as its differences from one that every reader has already.
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Commit, JsonEdits, LaunchSealed, Likeness, ObjectCreated } from '../../gen/drover/v1/log.js';
import { valueAt } from '../../util/json.js';
import { type DomainEvent, event } from '../common/events.js';
import { editsBetween, lengthOf } from '../common/json-edits.js';
import { digestOf, parseShared } from '../common/shared-json.js';
import type { Launch } from '../launch/state.js';
import type { Machine } from '../machine/state.js';
import type { Fleet } from './fleet.js';

/** An ordinary spec is smaller. Its commits stand alone, so that no loss of another takes them along. */
const LARGE = 2048;
const REQUESTS_TO_TRY = 4;
/** By set, the id of the launch that served last. It saves a search of all launches for each one. */
const lastSources = new WeakMap<Fleet, Map<string, string>>();

export const isLarge = (text: string) => text.length > LARGE;

/** Such a launch stays off the shelf, which a fold of the past lacks. */
export const mayBeTakenAfter = ({ requestJson, requestOf }: Launch) => isLarge(requestJson) && !requestOf;

/** The commit as it is stored. `fleet` is the state on which it was decided. */
export function abridge(commit: Commit, fleet: Fleet): Commit {
  const machine = commit.object && fleet.machine(commit.object);
  const events = commit.events.map(({ kind }) => ({ kind: kind && abridgeEvent(kind, machine, fleet) }));
  return { ...commit, events };
}

function abridgeEvent(happened: DomainEvent, machine: Machine | undefined, fleet: Fleet): DomainEvent {
  if (happened.$case === 'objectCreated') return event('objectCreated', creation(happened.value, fleet));
  if (happened.$case === 'launchSealed') return event('launchSealed', seal(happened.value, fleet));
  return (machine && change(happened, machine)) ?? happened;
}

function creation(created: ObjectCreated, fleet: Fleet): ObjectCreated {
  const { labels, annotations, specJson, owners } = created;
  const length = specJson.length + JSON.stringify([labels, annotations]).length;
  if (length <= LARGE) return created;
  const set = fleet.withUid(owners.find(({ controller }) => controller)?.uid ?? '');
  if (set?.type !== 'machineSet') return created;
  const { ref, spec } = set.state;
  const own = { metadata: { ...spec.template.metadata, labels, annotations }, spec: parseShared(specJson) };
  const like = likeness(ref, spec.template, own, length);
  return like ? { ...created, labels: {}, annotations: {}, specJson: '', like } : created;
}

/** It takes after a launch of the same set that holds its own request, so that no chain forms. */
function seal(sealed: LaunchSealed, fleet: Fleet): LaunchSealed {
  const { requestJson, blueprintKey } = sealed;
  if (!isLarge(requestJson)) return sealed;
  const ofSet = blueprintKey.slice(0, blueprintKey.lastIndexOf('/') + 1);
  for (const source of sourcesFor(ofSet, fleet)) {
    const [base, own] = [parseShared(source.requestJson), parseShared(requestJson)];
    const like = likeness(source.ref, base as object, own, requestJson.length);
    if (!like) continue;
    lastSources.set(fleet, (lastSources.get(fleet) ?? new Map<string, string>()).set(ofSet, source.ref.name));
    return { ...sealed, requestJson: '', like };
  }
  return sealed;
}

function* sourcesFor(ofSet: string, fleet: Fleet): Generator<Launch> {
  const last = fleet.launch(lastSources.get(fleet)?.get(ofSet));
  if (last) yield last;
  const earlier = fleet
    .launches()
    .filter((each) => mayBeTakenAfter(each) && each.blueprintKey.startsWith(ofSet));
  yield* earlier.slice(-REQUESTS_TO_TRY).reverse();
}

/** A commit changes each of these at most once, so the Machine has the value that the edits apply to. */
function change(happened: DomainEvent, { spec, managers }: Machine): DomainEvent | undefined {
  const editsTo = (json: string, base: () => unknown) =>
    isLarge(json) ? ifShorter(editsBetween(base(), JSON.parse(json)), json.length) : undefined;
  switch (happened.$case) {
    case 'providerSpecChanged': {
      const edits = editsTo(happened.value.providerSpecJson, () => spec.providerSpec);
      return edits && event('providerSpecChanged', { providerSpecJson: '', edits });
    }
    case 'specFieldChanged': {
      const { field, valueJson } = happened.value;
      const edits = editsTo(valueJson, () => valueAt(spec, field));
      return edits && event('specFieldChanged', { field, valueJson: '', edits });
    }
    case 'managersChanged': {
      const edits = editsTo(happened.value.managedFieldsJson, () => managers && JSON.parse(managers.json));
      return edits && event('managersChanged', { managedFieldsJson: '', edits });
    }
    default:
      return undefined;
  }
}

function likeness(source: ObjectRef, base: object, own: unknown, length: number): Likeness | undefined {
  const edits = ifShorter(editsBetween(base, own), length);
  return edits && { source, digest: digestOf(base), edits };
}

const ifShorter = (edits: JsonEdits, length: number) => (lengthOf(edits) < length / 2 ? edits : undefined);
