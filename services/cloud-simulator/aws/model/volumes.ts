import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';
import { compileFilters, type Fields, type Filter } from './filters.js';
import { notFound } from './ids.js';
import type { Instances } from './instances.js';
import type { Resource } from './shelf.js';

export interface Volume extends Resource {
  zone: string;
  sizeGib: number;
  type: string;
  /** While it is attached. */
  instanceId?: string;
}

export const volumeStatusOf = ({ instanceId }: Volume) => (instanceId ? 'in-use' : 'available');

const FIELDS: Fields<Volume> = {
  'attachment.instance-id': (volume) => volume.instanceId,
  'availability-zone': (volume) => volume.zone,
  status: volumeStatusOf,
  'volume-id': (volume) => volume.id,
};

/** The instances' volumes, those that outlived one, and the seeded ones. */
export class Volumes {
  readonly #instances: Instances;
  readonly #seeded: Table<Volume>;

  constructor(world: World, instances: Instances) {
    this.#instances = instances;
    this.#seeded = world.store.table('aws/volume');
  }

  put(volume: Volume): Volume {
    this.#seeded.set(volume.id, volume);
    return volume;
  }

  describe(region: string, ids: string[], filters: Filter[]): Volume[] {
    const launched = this.#instances
      .allSeen(region)
      .flatMap(({ instance, reservation: { zone }, status }) => {
        const instanceId = status.state === 'terminated' ? undefined : instance.id;
        return instance.volumes
          .filter(({ deleteOnTermination }) => instanceId || !deleteOnTermination)
          .map(({ id, tags, sizeGib, type }) => ({ id, tags, sizeGib, type, region, zone, instanceId }));
      });
    const all = [...launched, ...this.#seeded.values()].filter((volume) => volume.region === region);
    const unknown = ids.filter((id) => !all.some((volume) => volume.id === id));
    if (unknown.length > 0) throw notFound('vol', ...unknown);
    return all
      .filter(({ id }) => ids.length === 0 || ids.includes(id))
      .filter(compileFilters(filters, FIELDS));
  }
}
