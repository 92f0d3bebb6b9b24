import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';

/** What reads show of a row until the lag of a write has passed. */
interface Stale<Row> {
  row?: Row;
  replacedAt: number;
  lagMs: number;
}

interface Past<Row> {
  key: string;
  stale: Stale<Row>[];
}

/** A table whose reads trail the writes of the API by `readLagMs`. */
export class Lagged<Row> {
  readonly #world: World;
  readonly #keyOf: (row: Row) => string;
  readonly #rows: Table<Row>;
  readonly #pasts: Table<Past<Row>>;
  /** Outlasts the row, so that what was deleted is not supplied afresh. */
  readonly #origins: Table<'created' | 'deleted'>;

  constructor(world: World, name: string, keyOf: (row: Row) => string) {
    this.#world = world;
    this.#keyOf = keyOf;
    this.#rows = world.store.table(name);
    this.#pasts = world.store.table(`${name}/past`);
    this.#origins = world.store.table(`${name}/origin`);
  }

  /** The truth. */
  get(key: string): Row | undefined {
    return this.#rows.get(key);
  }

  all(): Row[] {
    return [...this.#rows.values()];
  }

  originOf(key: string): 'created' | 'deleted' | undefined {
    return this.#origins.get(key);
  }

  seen(key: string): Row | undefined {
    const [stale] = this.#stillStale(key);
    return stale ? stale.row : this.get(key);
  }

  allSeen(): Row[] {
    const keys = new Set([
      ...this.all().map(this.#keyOf),
      ...[...this.#pasts.values()].map(({ key }) => key),
    ]);
    return [...keys].flatMap((key) => this.seen(key) ?? []);
  }

  /** What a write may name: it exists, and reads know of it. */
  known(key: string): Row | undefined {
    return this.seen(key) && this.get(key);
  }

  /** Shows at once. */
  put(row: Row): Row {
    this.#rows.set(this.#keyOf(row), row);
    return row;
  }

  drop(key: string): void {
    this.#rows.delete(key);
  }

  write(row: Row, at = this.#world.clock.now()): Row {
    const key = this.#keyOf(row);
    if (!this.get(key)) this.#origins.set(key, 'created');
    this.#remember(key, at);
    return this.put(row);
  }

  remove(key: string, at = this.#world.clock.now()): void {
    this.#origins.set(key, 'deleted');
    this.#remember(key, at);
    this.drop(key);
  }

  #remember(key: string, replacedAt: number): void {
    const latest = { row: this.get(key), replacedAt, lagMs: this.#world.config.readLagMs };
    this.#pasts.set(key, { key, stale: [...this.#stillStale(key), latest] });
  }

  /** A shorter lag applies to earlier writes too. What a read has seen pass is forgotten. */
  #stillStale(key: string): Stale<Row>[] {
    const { clock, config } = this.#world;
    const all = this.#pasts.get(key)?.stale ?? [];
    const stale = all.filter((one) => one.replacedAt + Math.min(one.lagMs, config.readLagMs) > clock.now());
    if (stale.length === 0) this.#pasts.delete(key);
    else if (stale.length < all.length) this.#pasts.set(key, { key, stale });
    return stale;
  }
}
