import type { World } from '../../core/world.js';
import { ACCOUNT_ID, stableId } from './ids.js';
import { type Resource, Shelf } from './shelf.js';

export interface Image extends Resource {
  name: string;
  description?: string;
  ownerId: string;
  ownerAlias?: string;
  /** An image without one boots on every instance type. */
  architecture?: string;
  /** Available unless given. */
  state?: string;
  creationDate: string;
  rootDeviceName: string;
  rootVolumeGib: number;
  public: boolean;
}

export function imageOf(region: string, given: Partial<Image>, now: number): Image {
  const tags = given.tags ?? [];
  const id = given.id ?? stableId('ami', region, given.name, given.ownerId, given.architecture, tags);
  return {
    ...given,
    id,
    region,
    tags,
    name: given.name ?? id,
    ownerId: given.ownerId ?? ACCOUNT_ID,
    creationDate: given.creationDate ?? new Date(now).toISOString(),
    rootDeviceName: given.rootDeviceName ?? '/dev/xvda',
    rootVolumeGib: given.rootVolumeGib ?? 8,
    public: given.public ?? false,
  };
}

export function imageShelf(world: World): Shelf<Image> {
  return new Shelf<Image>(world, {
    prefix: 'ami',
    idFilter: 'image-id',
    fields: {
      architecture: (image) => image.architecture ?? 'x86_64',
      'creation-date': (image) => image.creationDate,
      description: (image) => image.description,
      'ena-support': () => true,
      hypervisor: () => 'xen',
      'image-type': () => 'machine',
      'is-public': (image) => image.public,
      name: (image) => image.name,
      owner: (image) => [image.ownerId, image.ownerAlias],
      'owner-alias': (image) => image.ownerAlias,
      'owner-id': (image) => image.ownerId,
      'root-device-name': (image) => image.rootDeviceName,
      'root-device-type': () => 'ebs',
      state: (image) => image.state ?? 'available',
      'virtualization-type': () => 'hvm',
    },
    invent: (region, { id, tags, field }) => {
      const wanted = {
        id,
        tags,
        name: field('name'),
        description: field('description'),
        architecture: field('architecture'),
        ownerId: field('owner-id', 'owner'),
        ownerAlias: field('owner-alias'),
        rootDeviceName: field('root-device-name'),
        public: field('is-public') === 'true',
      };
      return imageOf(region, wanted, world.clock.now());
    },
  });
}
