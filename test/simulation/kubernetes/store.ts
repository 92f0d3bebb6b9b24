import { KubeError } from '../../../libs/kube/api.js';
import type { World } from '../world.js';

/** A watch can resume from no further back. */
const HISTORY = 200;

export const keyOf = ({ metadata: { namespace, name } }) => (namespace ? `${namespace}/${name}` : name);

/** Kubernetes cuts its times down to the second. */
export const stamp = (time: number) => new Date(time).toISOString().replace(/\.\d+/, '');

/** etcd. One revision counts the changes to all resources, and a stored object never changes. */
export class Store {
  revision = 1;
  readonly listeners = new Set<(change) => void>();
  readonly #world: World;
  readonly #collections = new Map<string, Map<string, object>>();
  readonly #history = [];

  constructor(world: World) {
    this.#world = world;
  }

  all(resource: string) {
    return [...this.#collection(resource).values()];
  }

  get(resource: string, key: string) {
    return this.#collection(resource).get(key);
  }

  create(resource: string, object) {
    const identity = { uid: this.#world.newId(), creationTimestamp: stamp(this.#world.now) };
    return this.#write('ADDED', resource, { ...object, metadata: { ...object.metadata, ...identity } });
  }

  update(resource: string, object) {
    return this.#write('MODIFIED', resource, object);
  }

  remove(resource: string, object) {
    return this.#write('DELETED', resource, object);
  }

  changesAfter(revision: number, resource: string) {
    const count = this.revision - revision;
    if (count > this.#history.length) throw new KubeError(410, { message: 'too old resource version' });
    return this.#history.slice(this.#history.length - count).filter((each) => each.resource === resource);
  }

  #write(type: string, resource: string, given) {
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String(++this.revision) } };
    if (type === 'DELETED') this.#collection(resource).delete(keyOf(object));
    else this.#collection(resource).set(keyOf(object), object);
    const change = { type, resource, object };
    if (this.#history.push(change) > HISTORY) this.#history.shift();
    for (const listener of [...this.listeners]) listener(change);
    return object;
  }

  #collection(resource: string) {
    if (!this.#collections.has(resource)) this.#collections.set(resource, new Map());
    return this.#collections.get(resource);
  }
}
