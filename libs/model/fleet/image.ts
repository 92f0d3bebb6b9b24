// The fleet as a snapshot stores it. Users keep these, so every version must open for ever.
import type { StoredImage } from '../../eventlog/snapshots.js';
import type { Horizon } from '../../gen/drover/v1/snapshot.js';
import { UserError } from '../../util/errors.js';
import { parseShared } from '../common/shared-json.js';
import type { DepartedImage } from './departed.js';
import { type Aggregate, resourceOf } from './evolve.js';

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
  rivals: string[];
}

/**
 * Entry i turns an image of version i + 1 into the next. Add one whenever the same events come to
 * give a state of another shape; the tests of stored data fail until then.
 */
const MIGRATIONS: ((older: FleetImage) => FleetImage)[] = [];

export const IMAGE_VERSION = MIGRATIONS.length + 1;

export function writeImage(image: FleetImage): StoredImage {
  return { version: IMAGE_VERSION, json: JSON.stringify(image) };
}

export function readImage({ version, json }: StoredImage): FleetImage {
  if (version > IMAGE_VERSION) {
    throw new UserError("the log's snapshot was written by a newer Drover; upgrade to read it");
  }
  const stored: FleetImage = JSON.parse(json);
  const image = MIGRATIONS.slice(version - 1).reduce((older, migrate) => migrate(older), stored);
  // As after a replay, the Machines of a set share one copy of their spec.
  for (const resource of image.aggregates.flatMap((aggregate) => resourceOf(aggregate) ?? [])) {
    resource.spec = parseShared(JSON.stringify(resource.spec)) as object;
  }
  return image;
}
