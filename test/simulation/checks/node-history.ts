import type { TrueVm } from '../cloud.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { readinessOf } from '../kubernetes/nodes.js';
import type { World } from '../world.js';

/** What each Node has said, and when. Drover is held only to what has been so for long enough to reach it. */
export class NodeHistory {
  readonly #cluster: Cluster | undefined;
  /** By the Node's name. An absent Node has no readiness. */
  readonly #changes = new Map<string, { at: number; readiness: string | undefined }[]>();

  constructor(world: World, cluster: Cluster | undefined) {
    this.#cluster = cluster;
    cluster?.store.listeners.add(({ type, resource, object }) => {
      if (resource !== 'nodes') return;
      const changes = this.#changes.get(object.metadata.name) ?? [{ at: 0, readiness: undefined }];
      const readiness = type === 'DELETED' ? undefined : readinessOf(object);
      if (changes.at(-1).readiness !== readiness) changes.push({ at: world.now, readiness });
      this.#changes.set(object.metadata.name, changes);
    });
  }

  reportedThroughout(vm: TrueVm | undefined, since: number): boolean {
    return this.#seen(vm, since).every((readiness) => readiness === 'True' || readiness === 'False');
  }

  readyThroughout(vm: TrueVm | undefined, since: number): boolean {
    return this.#seen(vm, since).every((readiness) => readiness === 'True');
  }

  readyAtAll(vm: TrueVm | undefined, since: number): boolean {
    return this.#seen(vm, since).includes('True');
  }

  #seen(vm: TrueVm | undefined, since: number) {
    const changes = vm && this.#changes.get(this.#cluster?.nodes.nameOf(vm));
    if (!changes) return [undefined];
    return changes.slice(changes.findLastIndex(({ at }) => at <= since)).map(({ readiness }) => readiness);
  }
}
