import type { World } from '../../core/world.js';
import { compileFilters, exampleOf, type Fields, type Filter } from './filters.js';
import { checkId, type IdPrefix, isId, notFound } from './ids.js';
import { Lagged } from './lagged.js';
import type { Tags } from './tags.js';

export interface Resource {
  id: string;
  region: string;
  tags: Tags;
}

/** What a request says about a resource that it expects to find. */
export interface Wish {
  id?: string;
  tags: Tags;
  /** A value that satisfies the filter of one of these names, if the request has it. */
  field(...names: string[]): string | undefined;
}

interface ResourceKind<T> {
  prefix: IdPrefix;
  idFilter: string;
  fields: Fields<T>;
  /** For autoProvision. Stores nothing. */
  invent?(region: string, wish: Wish): T | undefined;
  mayInvent?(resource: T): boolean;
  /** Makes what the resource refers to. */
  onAdd?(resource: T): void;
}

type Ref = Pick<Resource, 'region' | 'id'>;

const keyOf = ({ region, id }: Ref) => `${region}/${id}`;

/** The EC2 resources of one kind: look-up by id and filter, read lag, and autoProvision. */
export class Shelf<T extends Resource> {
  readonly prefix: IdPrefix;
  readonly #world: World;
  readonly #kind: ResourceKind<T>;
  readonly #rows: Lagged<T>;

  constructor(world: World, kind: ResourceKind<T>) {
    this.prefix = kind.prefix;
    this.#world = world;
    this.#kind = { ...kind, fields: { ...kind.fields, [kind.idFilter]: ({ id }) => id } };
    this.#rows = new Lagged<T>(world, `aws/${kind.prefix}`, keyOf);
  }

  newId(): string {
    return `${this.prefix}-0${this.#world.ids.hex(16)}`;
  }

  get(region: string, id: string): T | undefined {
    return this.#rows.get(keyOf({ region, id }));
  }

  seen(region: string, id: string): T | undefined {
    return this.#rows.seen(keyOf({ region, id }));
  }

  known(region: string, id: string): T | undefined {
    return this.#rows.known(keyOf({ region, id }));
  }

  everywhere(): T[] {
    return this.#rows.all();
  }

  all(region: string): T[] {
    return this.everywhere().filter((resource) => resource.region === region);
  }

  isCreated(resource: Ref): boolean {
    return this.#rows.originOf(keyOf(resource)) === 'created';
  }

  created(region: string): T[] {
    return this.all(region).filter((resource) => this.isCreated(resource));
  }

  /** Shows at once. */
  put(resource: T): T {
    this.#kind.onAdd?.(resource);
    return this.#rows.put(resource);
  }

  /** Shows once the lag has passed. */
  write(resource: T, at?: number): T {
    this.#kind.onAdd?.(resource);
    return this.#rows.write(resource, at);
  }

  remove(resource: Ref, at?: number): void {
    this.#rows.remove(keyOf(resource), at);
  }

  /** For a write, which lag keeps from a new resource too. `hints` shape one that has to be invented. */
  require(region: string, id: string, hints: Filter[] = []): T {
    checkId(this.prefix, id);
    const existing = this.known(region, id);
    if (existing) return existing;
    const invented = this.#invent(region, { ...wishOf(hints), id });
    if (!invented) throw notFound(this.prefix, id);
    return this.put(invented);
  }

  /** `scope` narrows the search as filters do, but its several values do not name several resources. */
  describe(region: string, ids: string[], filters: Filter[], scope: Filter[] = []): T[] {
    const matches = compileFilters([...filters, ...scope], this.#kind.fields);
    if (ids.length > 0) {
      return [...new Set(ids)]
        .map((id) => this.seen(region, id) ?? this.require(region, id, [...filters, ...scope]))
        .filter(matches);
    }
    for (const alternative of alternativesOf(filters)) this.#supply(region, [...alternative, ...scope]);
    return this.#rows.allSeen().filter((resource) => resource.region === region && matches(resource));
  }

  #supply(region: string, filters: Filter[]): void {
    const { prefix, idFilter, fields } = this.#kind;
    const matches = compileFilters(filters, fields);
    if (this.all(region).some(matches)) return;
    const wish = wishOf(filters);
    const invented = this.#invent(region, { ...wish, id: wish.field(idFilter) });
    // Filters that contradict each other, or an existing resource, match nothing.
    if (invented && isId(prefix, invented.id) && matches(invented) && !this.get(region, invented.id)) {
      this.put(invented);
    }
  }

  #invent(region: string, wish: Wish): T | undefined {
    const invented = this.#world.config.autoProvision ? this.#kind.invent?.(region, wish) : undefined;
    // What the API made or deleted is only missing from reads.
    if (!invented || this.#rows.originOf(keyOf(invented))) return undefined;
    return this.#kind.mayInvent?.(invented) === false ? undefined : invented;
  }
}

/** A filter with several values names several resources. */
function alternativesOf(filters: Filter[]): Filter[][] {
  const several = filters.find(({ values }) => values.length > 1);
  if (!several) return [filters];
  return several.values.map((value) =>
    filters.map((filter) => (filter === several ? { name: filter.name, values: [value] } : filter)),
  );
}

function wishOf(filters: Filter[]): Wish {
  const examples = new Map(filters.map(({ name, values }) => [name, exampleOf(values[0] ?? '')]));
  const tags = [...examples]
    .filter(([name]) => name.startsWith('tag:'))
    .map(([name, value]) => ({ key: name.slice('tag:'.length), value }));
  const key = examples.get('tag-key') ?? (examples.has('tag-value') ? 'Name' : undefined);
  if (key !== undefined && !tags.some((tag) => tag.key === key)) {
    tags.push({ key, value: examples.get('tag-value') ?? '' });
  }
  return {
    tags: tags.sort((a, b) => (a.key < b.key ? -1 : 1)),
    field: (...names) => names.map((name) => examples.get(name)).find((value) => value !== undefined),
  };
}
