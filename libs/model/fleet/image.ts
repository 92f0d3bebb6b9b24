// The fleet as a snapshot stores it. Users keep these, so every version must open for ever.
import type { StoredImage } from '../../eventlog/snapshots.js';
import { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Horizon } from '../../gen/drover/v1/snapshot.js';
import { StoredFleet, StoredFleet_Grave } from '../../gen/fleet/stored.js';
import { chunks } from '../../util/collections.js';
import { required, UserError } from '../../util/errors.js';
import type { JsonObject } from '../../util/json.js';
import { readSharedValues, SharedValues } from '../common/shared-json.js';
import type { MessageFor, StoredForm } from '../common/stored-form.js';
import { leanMachine } from '../machine/state.js';
import type { DepartedImage, Grave } from './departed.js';
import { type Aggregate, kindOf } from './kinds.js';

/** Does not compile if a tombstone has a field that its message lacks. */
StoredFleet_Grave satisfies MessageFor<Grave, StoredFleet_Grave>;

export interface FleetImage extends DepartedImage {
  horizon: Horizon;
  fence: number;
  /** In the order of their creation. */
  aggregates: Aggregate[];
  /** By key. */
  sequences: [string, number][];
  /** By a set's uid. */
  membershipSequences: [string, number][];
  /** The keys of the Machines that hold an instance along with another, in the order that they took it. */
  coHolders: string[];
}

/** Version 1 was the state itself, as JSON. A new field or kind needs no new version. */
export const IMAGE_VERSION = 2;

const OBJECTS_PER_PIECE = 200;
const ENTRIES_PER_PIECE = 2000;
const NO_FIELDS = StoredFleet.create();

export const EMPTY_IMAGE: FleetImage = {
  horizon: { sequence: 0, time: 0 },
  fence: 0,
  aggregates: [],
  sequences: [],
  membershipSequences: [],
  coHolders: [],
  graves: [],
  formerNodes: [],
  released: [],
  retiredNames: [],
};

export function writeImage(image: FleetImage): StoredImage {
  return { version: IMAGE_VERSION, data: Buffer.concat([...piecesOf(image)]) };
}

/** Joined, they are the image's data, since protobuf merges messages. Each takes a few milliseconds. */
export function* piecesOf(image: FleetImage): Generator<Uint8Array> {
  const { aggregates, sequences, membershipSequences, ...rest } = image;
  const encode = (part: Partial<StoredFleet>) => StoredFleet.encode({ ...NO_FIELDS, ...part }).finish();
  const shared = new SharedValues();
  const write = ({ state }: Aggregate) => ({
    ref: state.ref,
    forms: kindOf(state.ref).forms.map((form) => form.write(state, shared)),
  });
  for (const some of chunks(aggregates, OBJECTS_PER_PIECE)) yield encode({ aggregates: some.map(write) });
  for (const some of chunks(shared.values, ENTRIES_PER_PIECE)) yield encode({ shared: some });
  for (const some of chunks(sequences, ENTRIES_PER_PIECE))
    yield encode({ sequences: Object.fromEntries(some) });
  yield encode({ ...rest, membershipSequences: Object.fromEntries(membershipSequences) });
}

export function readImage({ version, data }: StoredImage): FleetImage {
  if (version > IMAGE_VERSION) {
    throw new UserError("the log's snapshot was written by a newer Drover; upgrade to read it");
  }
  if (version === 1) return readImage(writeImage(fromVersion1(JSON.parse(new TextDecoder().decode(data)))));
  const { shared, aggregates, ...stored } = StoredFleet.decode(data);
  const values = readSharedValues(shared);
  return {
    ...(stored as typeof stored & Pick<FleetImage, 'horizon' | 'graves' | 'formerNodes'>),
    aggregates: aggregates.map(({ ref, forms }) =>
      assemble(ref, (form, index) => form.read(forms[index] ?? new Uint8Array(), values)),
    ),
    sequences: Object.entries(stored.sequences),
    membershipSequences: Object.entries(stored.membershipSequences),
  };
}

interface Version1 extends Pick<FleetImage, 'sequences' | 'membershipSequences'> {
  aggregates: { state: JsonObject }[];
}

/** Protobuf's JSON mapping reads it: a field that is new gets its default, and one that has gone is dropped. */
function fromVersion1({ aggregates, sequences, membershipSequences, ...rest }: Version1): FleetImage {
  const stored = StoredFleet.fromJSON(rest);
  return {
    ...(stored as typeof stored & Pick<FleetImage, 'horizon' | 'graves' | 'formerNodes'>),
    aggregates: aggregates.map(({ state }) => {
      const ref = ObjectRef.fromJSON(state.ref);
      const reshaped = kindOf(ref).fromVersion1?.(state) ?? state;
      return assemble(ref, (form) => form.readJson(reshaped));
    }),
    sequences,
    membershipSequences,
  };
}

function assemble(
  stored: ObjectRef | undefined,
  read: (form: StoredForm, index: number) => object,
): Aggregate {
  const ref = required(stored, 'ref');
  const { type, forms } = kindOf(ref);
  const state = Object.assign({ ref }, ...forms.map(read));
  return { type, state: type === 'machine' ? leanMachine(state) : state } as Aggregate;
}
