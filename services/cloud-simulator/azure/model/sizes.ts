import { PriceTags } from '../../core/price-tags.js';
import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';

export interface Size {
  name: string;
  family: string;
  /** What is billed, and counted against quota. */
  vCpus: number;
  /** Fewer on a size with constrained cores. */
  vCpusAvailable: number;
  memoryGb: number;
  gpus: number;
  architecture: 'x64' | 'Arm64';
  premiumIo: boolean;
  acceleratedNetworking: boolean;
}

/** The size is not sold to the subscription in these zones, or without them in the whole location. */
export interface Restriction {
  zones?: string[] | undefined;
}

const SIZE_NAME = /^Standard_([A-Z]+)(\d+)(?:-(\d+))?([a-z]*)(?:_([A-Z]+\d+))?(?:_v(\d+))?$/;
const GB_PER_VCPU = new Map(Object.entries({ A: 2, E: 8, F: 2, L: 8, M: 28, NC: 7, ND: 9.375, NV: 9.33 }));
// In the first D series the number is a rank, not a count of vCPUs.
const RANKED_VCPUS = new Map(
  Object.entries({ 1: 1, 2: 2, 3: 4, 4: 8, 5: 16, 11: 2, 12: 4, 13: 8, 14: 16, 15: 20 }),
);
/** GPUs and memory, where they follow no rule. */
const ODD_SHAPES = new Map<string, [number, number]>([
  ['Standard_B1s', [0, 1]],
  ['Standard_B1ms', [0, 2]],
  ['Standard_B2s', [0, 4]],
  ['Standard_E64s_v3', [0, 432]],
  ['Standard_NC6s_v3', [1, 112]],
  ['Standard_NC12s_v3', [2, 224]],
  ['Standard_NC24s_v3', [4, 448]],
  ['Standard_NC4as_T4_v3', [1, 28]],
  ['Standard_NC8as_T4_v3', [1, 56]],
  ['Standard_NC16as_T4_v3', [1, 110]],
  ['Standard_NC64as_T4_v3', [4, 440]],
  ['Standard_NC24ads_A100_v4', [1, 220]],
  ['Standard_NC48ads_A100_v4', [2, 440]],
  ['Standard_NC96ads_A100_v4', [4, 880]],
  ['Standard_NC40ads_H100_v5', [1, 320]],
  ['Standard_ND96asr_v4', [8, 900]],
  ['Standard_NV12s_v3', [1, 112]],
  ['Standard_NV36ads_A10_v5', [1, 440]],
]);

/** Gives nothing for a name that is not of Azure's form. */
export function sizeNamed(name: string): Size | undefined {
  const [, series, number = '', constrained, features = '', accelerator = '', version = '1'] =
    SIZE_NAME.exec(name) ?? [];
  if (!series) return undefined;
  const ranked = (series === 'D' || series === 'DS') && Number(version) <= 2;
  const vCpus = ranked ? RANKED_VCPUS.get(number) : Number(number);
  if (!vCpus) return undefined;
  const usualGb = features.includes('l') ? 2 : (GB_PER_VCPU.get(series) ?? 4);
  const gbPerVcpu = ranked ? (Number(number) > 10 ? 7 : 3.5) : usualGb;
  const [gpus, memoryGb] = ODD_SHAPES.get(name) ?? [Number(series.startsWith('N')), vCpus * gbPerVcpu];
  const generation = version === '1' ? '' : `v${version}`;
  return {
    name,
    family: `standard${series}${features.toUpperCase()}${accelerator}${generation}Family`,
    vCpus,
    vCpusAvailable: Number(constrained ?? vCpus),
    memoryGb,
    gpus,
    architecture: features.includes('p') ? 'Arm64' : 'x64',
    premiumIo: series === 'DS' || features.includes('s'),
    acceleratedNetworking: vCpus > 1 && series !== 'A' && !(series === 'B' && version === '1'),
  };
}

const MODERN = '2 4 8 16 32 48 64';
/** Patterns, in which # stands for each of the numbers. */
const SERIES = [
  ['D#_v3 D#s_v3 D#s_v4 D#ds_v4 D#as_v4 D#ps_v5 D#pds_v5 D#pls_v5 D#ps_v6 E#s_v3 E#s_v4 E#as_v4', MODERN],
  ['D#s_v5 D#ds_v5 D#as_v5 D#ads_v5 D#ls_v5 D#s_v6 D#as_v6 E#s_v5 E#ds_v5 E#as_v5 E#s_v6', `${MODERN} 96`],
  ['F#s_v2', `${MODERN} 72`],
  ['E#ps_v5 B#s_v2 B#as_v2 DC#as_v5 DC#ads_v5', '2 4 8 16 32'],
  ['B#ps_v2', '2 4 8 16'],
  ['B#ms', '2 4 8 12 16 20'],
  ['A#_v2', '1 2 4 8'],
  ['L#s_v3', '8 16 32 48 64'],
  ['D#_v2 DS#_v2', '1 2 3 4 5 11 12 13 14 15'],
  ['DS#_v2', '11-1 12-1 12-2 13-2 13-4 14-4 14-8'],
  ['E#s_v3 E#s_v5', '4-2 8-2 8-4 16-4 16-8 32-8 32-16'],
] as const;

const CATALOGUE = SERIES.flatMap(([patterns, numbers]) =>
  patterns
    .split(' ')
    .flatMap((pattern) => numbers.split(' ').map((n) => `Standard_${pattern.replace('#', n)}`)),
).concat([...ODD_SHAPES.keys()]);
const STOCK = new Map(
  CATALOGUE.flatMap((name) => sizeNamed(name) ?? []).map((size) => [size.name.toLowerCase(), size]),
);

/** Dollars for an hour, as in eastus. */
function usualRate({ name, vCpus, memoryGb, gpus }: Size): number {
  const [, series = '', , , features = ''] = SIZE_NAME.exec(name) ?? [];
  const factors = [
    features.includes('a') ? 0.896 : 1,
    features.includes('p') ? 0.802 : 1,
    features.includes('d') ? 1.177 : 1,
    series === 'B' ? 0.867 : 1,
  ];
  const host = factors.reduce((rate, factor) => rate * factor, vCpus * 0.033 + memoryGb * 0.00375);
  return host + gpus * (name.includes('T4') ? 0.31 : 2.5);
}

/** The sizes on sale, which are the same in every location. Names match in any case. */
export class Sizes {
  readonly tags: PriceTags;
  readonly #world: World;
  readonly #seeded: Table<Size>;
  readonly #restrictions: Table<Restriction>;

  constructor(world: World) {
    this.#world = world;
    this.tags = new PriceTags(world, 'azure');
    this.#seeded = world.store.table('azure/size');
    this.#restrictions = world.store.table('azure/restriction');
  }

  get(name: string): Size | undefined {
    return this.#seeded.get(name.toLowerCase()) ?? STOCK.get(name.toLowerCase());
  }

  all(): Size[] {
    const stock = [...STOCK].filter(([key]) => !this.#seeded.get(key)).map(([, size]) => size);
    const names = this.tags.listed([...stock, ...this.#seeded.values()].map(({ name }) => name));
    return [...new Set(names.flatMap((name) => this.get(name) ?? []))];
  }

  onDemand(size: Size): number | undefined {
    return this.tags.onDemand(size.name, usualRate(size));
  }

  /** The same in every zone of a location. */
  spot(size: Size, location: string): number | undefined {
    return this.tags.spot(size.name, location, usualRate(size));
  }

  add(size: Size): Size {
    this.#seeded.set(size.name.toLowerCase(), size);
    return size;
  }

  restrict(name: string, location: string, restriction: Restriction): void {
    this.#restrictions.set(`${location} ${name.toLowerCase()}`, restriction);
  }

  restrictionOn({ name }: Size, location: string): Restriction | undefined {
    return this.#restrictions.get(`${location} ${name.toLowerCase()}`);
  }

  zonesIn(location: string): string[] {
    return this.#world.config.zonelessLocations.includes(location) ? [] : ['1', '2', '3'];
  }

  faultDomainsIn(location: string): number {
    return this.zonesIn(location).length > 0 ? 3 : 2;
  }
}
