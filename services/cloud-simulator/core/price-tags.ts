import { z } from 'zod';
import { stableHex } from './environment.js';
import type { Table } from './store.js';
import type { World } from './world.js';

/** Null takes the type off that price list. */
const hourly = z.number().positive().nullable().optional();

const tagSchema = z.strictObject({
  name: z.string().min(1),
  onDemand: hourly,
  /** In every zone, or by zone. */
  spot: z.union([hourly, z.record(z.string(), z.number().positive())]),
  vCpus: z.int().min(1).optional(),
  memoryGib: z.number().positive().optional(),
  gpus: z.int().min(0).optional(),
  arm: z.boolean().optional(),
  /** The only zones that sell it. Azure has restrictions for that. */
  zones: z.array(z.string()).optional(),
});

export const pricesSeed = z.strictObject({
  types: z.array(tagSchema),
  /** The cloud lists no other type from now on. */
  only: z.boolean().optional(),
});

export type PriceTag = z.output<typeof tagSchema>;

const [LEAST_SPOT_SHARE, SPOT_SHARE_RANGE] = [0.3, 0.15];

const fractionOf = (...parts: unknown[]) => Number.parseInt(stableHex(8, ...parts), 16) / 2 ** 32;
const rounded = (price: number) => Number(price.toFixed(6));

/** What the control API has set for one cloud's instance types, over their families' rates. */
export class PriceTags {
  readonly #world: World;
  readonly #tags: Table<PriceTag>;
  readonly #lists: Table<string[]>;

  constructor(world: World, cloud: string) {
    this.#world = world;
    this.#tags = world.store.table(`${cloud}/price-tag`);
    this.#lists = world.store.table(`${cloud}/price-list`);
  }

  /** A field that a tag leaves out stays as it is. */
  set({ types, only }: z.output<typeof pricesSeed>): void {
    for (const tag of types) this.#tags.set(tag.name.toLowerCase(), { ...this.get(tag.name), ...tag });
    const names = types.map(({ name }) => name);
    if (only) this.#lists.set('only', names);
    else if (only === false) this.#lists.delete('only');
  }

  get(name: string): PriceTag | undefined {
    return this.#tags.get(name.toLowerCase());
  }

  /** The names that the cloud lists, given those that it has by itself. */
  listed(stock: string[]): string[] {
    const added = [...this.#tags.values()].map(({ name }) => name);
    return this.#lists.get('only') ?? [...new Set([...stock, ...added])];
  }

  onDemand(name: string, usual: number): number | undefined {
    const set = this.get(name)?.onDemand;
    return set === null ? undefined : (set ?? rounded(usual));
  }

  /** A share of the on-demand price that differs by type and zone, and wanders if the config says so. */
  spot(name: string, zone: string, usual: number): number | undefined {
    const set = this.get(name)?.spot;
    if (set === null) return undefined;
    const share = LEAST_SPOT_SHARE + SPOT_SHARE_RANGE * fractionOf(name, zone);
    const middle =
      (typeof set === 'object' ? set[zone] : set) ?? (this.onDemand(name, usual) ?? usual) * share;
    const { spotWander } = this.#world.config;
    return rounded(middle * (1 + spotWander * (2 * fractionOf(name, zone, this.spotChangedAt()) - 1)));
  }

  spotChangedAt(): number {
    const { clock, config } = this.#world;
    return clock.now() - (clock.now() % config.spotWanderMs);
  }
}
