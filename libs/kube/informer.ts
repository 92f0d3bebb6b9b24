import { type MonotonicClock, monotonicClock, sleepOn } from '../util/clock.js';
import { type KubeApi, KubeError, tolerate } from './api.js';
import { type KubeList, type KubeObject, qualifiedName } from './objects.js';

const PAGE_SIZE = '500';
const RETRY_MS = 500;
const FORBIDDEN_RETRY_MS = 5000;
/** The server ends each watch after this, so one that lasts much longer is dead. */
const WATCH_SECONDS = 60;
const WATCH_LIMIT_MS = (WATCH_SECONDS + 15) * 1000;

export interface InformerOptions<T> {
  /** Of the collection, such as /api/v1/nodes. */
  path: string;
  query?: Record<string, string>;
  timers?: MonotonicClock;
  /** Its owner can do without it, so a list that is forbidden is tried again less often. */
  optional?: boolean;
  /** Drops what is not needed, before an object is kept. */
  trim?(object: T): T;
  /** Runs before each full list, and can refuse it by throwing. */
  beforeList?(): Promise<void>;
  onChange?(before: T | undefined, after: T | undefined): void;
  /** A full list has been taken in, and a watch follows it. */
  onFresh?(): void;
  /** A full list has failed. It is tried again. */
  onFailure?(error: unknown): void;
}

export async function listAll<T>(
  api: KubeApi,
  path: string,
  query: Record<string, string> = {},
  trim: (object: T) => T = (object) => object,
): Promise<KubeList<T>> {
  const items: T[] = [];
  for (let next: string | undefined; ; ) {
    const page = await api.request<KubeList<T>>('GET', path, {
      query: { ...query, limit: PAGE_SIZE, continue: next },
    });
    items.push(...page.items.map((each) => trim(each)));
    next = page.metadata.continue;
    if (!next) return { metadata: page.metadata, items };
  }
}

const versionOf = ({ metadata }: { metadata: { resourceVersion: string } }) =>
  BigInt(metadata.resourceVersion);

/**
 * A copy of one collection, kept by list and watch. Unlike the official informer it says when it
 * cannot be trusted, and takes in direct reads, so that a silent watch misleads nobody (P6).
 */
export class Informer<T extends KubeObject> {
  readonly #api: KubeApi;
  readonly #options: InformerOptions<T>;
  readonly #timers: MonotonicClock;
  readonly #objects = new Map<string, T>();
  #watch = new AbortController();
  #fresh = false;
  #forbidden = false;
  /** The copy has every change up to this version, so an object that is no newer and is not here has gone. */
  #complete = 0n;
  /** The highest version in any reply. A list that begins later and is older comes from a restored server. */
  #newest = 0n;
  /** The uids that a read has not found. A 404 has no version, so only a later request can overrule it. */
  readonly #notFound = new Set<string>();
  #refreshing: Promise<unknown> = Promise.resolve();
  #nextRefresh: Promise<void> | undefined;

  constructor(api: KubeApi, options: InformerOptions<T>) {
    this.#api = api;
    this.#options = options;
    this.#timers = options.timers ?? monotonicClock;
  }

  get fresh(): boolean {
    return this.#fresh;
  }

  /** It is optional, and the last list was refused for lack of rights. */
  get forbidden(): boolean {
    return this.#forbidden;
  }

  /** By name, or by namespace/name. */
  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  all(): T[] {
    return [...this.#objects.values()];
  }

  /** Lists and watches until `stop` is aborted. Never throws. */
  async run(stop: AbortSignal): Promise<void> {
    stop.addEventListener('abort', () => this.doubt());
    while (!stop.aborted) {
      this.#watch = new AbortController();
      try {
        await this.#options.beforeList?.();
        const { version } = await this.#relist();
        this.#forbidden = false;
        this.#fresh = !this.#watch.signal.aborted;
        if (this.#fresh) this.#options.onFresh?.();
        await this.#follow(version).catch(() => 'the next list tells whether the server is down');
      } catch (error) {
        this.#forbidden = !!this.#options.optional && error instanceof KubeError && error.code === 403;
        if (!stop.aborted) this.#options.onFailure?.(error);
      }
      this.#fresh = false;
      await sleepOn(this.#timers, this.#forbidden ? FORBIDDEN_RETRY_MS : RETRY_MS);
    }
  }

  /** Distrusts the copy until it has been listed anew. */
  doubt(): void {
    this.#fresh = false;
    this.#watch.abort();
  }

  /** Takes in a consistent list that begins after this call. Callers share one where they can. */
  refresh(): Promise<void> {
    this.#nextRefresh ??= this.#refreshing.then(async () => {
      this.#nextRefresh = undefined;
      if ((await this.#relist()).restored) this.doubt();
    });
    this.#refreshing = this.#nextRefresh.catch(() => this.doubt());
    return this.#nextRefresh;
  }

  /** Takes in a direct read of one object. */
  async reread(key: string, path: string): Promise<T | undefined> {
    const [before, complete, notFound] = [this.get(key), this.#complete, new Set(this.#notFound)];
    const object = await this.#api.request<T>('GET', path).catch(tolerate(404));
    if (object) {
      if (notFound.has(object.metadata.uid)) this.#notFound.delete(object.metadata.uid);
      if (this.#complete === complete) this.#takeNewer(object);
      else this.take(object);
    } else if (before && this.get(key)?.metadata.uid === before.metadata.uid) {
      // Another uid is of an object that was made after the read.
      this.#notFound.add(before.metadata.uid);
      this.#replace(key, undefined);
    }
    return this.get(key);
  }

  /** Takes in an object that the server has returned, as from a write. A deletion wins over an older reply. */
  take(object: T): void {
    if (versionOf(object) > this.#complete) this.#takeNewer(object);
  }

  #takeNewer(object: T): void {
    this.#note(versionOf(object));
    if (this.#notFound.has(object.metadata.uid)) return;
    const known = this.get(qualifiedName(object));
    if (!known || versionOf(known) < versionOf(object)) this.#replace(qualifiedName(object), object);
  }

  #note(version: bigint): void {
    if (version > this.#newest) this.#newest = version;
  }

  async #relist(): Promise<{ version: string; restored: boolean }> {
    const [newest, notFound] = [this.#newest, [...this.#notFound]];
    const list = await listAll<T>(this.#api, this.#options.path, this.#options.query);
    const restored = versionOf(list) < newest;
    if (restored) this.#newest = 0n;
    if (restored || versionOf(list) >= this.#complete) {
      for (const uid of notFound) this.#notFound.delete(uid);
      this.#takeList(list, restored);
    }
    return { version: list.metadata.resourceVersion, restored };
  }

  #takeList(list: KubeList<T>, overrule: boolean): void {
    this.#complete = versionOf(list);
    this.#note(this.#complete);
    const present = list.items.filter(({ metadata }) => !this.#notFound.has(metadata.uid));
    const listed = new Map(present.map((object) => [qualifiedName(object), object]));
    for (const key of new Set([...this.#objects.keys(), ...listed.keys()])) {
      const [known, object] = [this.get(key), listed.get(key)];
      const same =
        known?.metadata.uid === object?.metadata.uid &&
        known?.metadata.resourceVersion === object?.metadata.resourceVersion;
      if (!same && (overrule || !known || versionOf(known) <= this.#complete)) this.#replace(key, object);
    }
  }

  async #follow(from: string): Promise<void> {
    const { path, query } = this.#options;
    const watch = this.#watch;
    for (let resourceVersion = from; !watch.signal.aborted; ) {
      const cancelLimit = this.#timers.after(WATCH_LIMIT_MS, () => watch.abort());
      const params = {
        ...query,
        resourceVersion,
        allowWatchBookmarks: 'true',
        timeoutSeconds: String(WATCH_SECONDS),
      };
      const began = this.#timers.now();
      try {
        for await (const { type, object } of this.#api.watch<T>(path, params, watch.signal)) {
          resourceVersion = object.metadata.resourceVersion;
          if (type !== 'BOOKMARK' && versionOf(object) > this.#complete && !watch.signal.aborted)
            this.#takeEvent(type === 'DELETED', object);
        }
      } finally {
        cancelLimit();
      }
      // A server that is shutting down ends every watch at once.
      if (this.#timers.now() - began < RETRY_MS) return;
    }
  }

  #takeEvent(deleted: boolean, object: T): void {
    this.#complete = versionOf(object);
    this.#note(this.#complete);
    if (deleted) {
      const known = this.get(qualifiedName(object));
      this.#notFound.delete(object.metadata.uid);
      if (known && versionOf(known) <= versionOf(object)) this.#replace(qualifiedName(object), undefined);
    } else {
      this.#takeNewer(object);
    }
  }

  #replace(key: string, object: T | undefined): void {
    const before = this.get(key);
    const after = object && (this.#options.trim?.(object) ?? object);
    if (after) this.#objects.set(key, after);
    else this.#objects.delete(key);
    if (before || after) this.#options.onChange?.(before, after);
  }
}
