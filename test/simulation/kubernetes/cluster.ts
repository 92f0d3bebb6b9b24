import type { Cloud } from '../cloud.js';
import type { World } from '../world.js';
import { Nodes } from './nodes.js';
import { runWorkloadControllers } from './pods.js';
import { Store } from './store.js';

const TICK_MS = 4000;

/** A model of Kubernetes, written from its documents. Only the simulation uses it. */
export class Cluster {
  readonly store: Store;
  readonly nodes: Nodes;
  /** A server that hangs leaves connections open and silent. One that does not refuses them. */
  outage: { hangs: boolean } | undefined;
  /** Hears of each request but a read, as Drover sends it. */
  onSend: (method: string, path: string, body) => void = () => {};
  readonly #world: World;

  constructor(world: World, cloud: Cloud) {
    this.#world = world;
    this.store = new Store(world);
    this.nodes = new Nodes(world, this.store, cloud);
    for (const name of ['kube-system', 'default']) this.store.create('namespaces', { metadata: { name } });
    const tick = () => {
      const kubelets = cloud.runningKubelets();
      if (!this.outage) {
        // After an outage, the controllers may see the old leases before the kubelets renew them.
        this.nodes.runControllers();
        this.nodes.runKubelets(kubelets);
        runWorkloadControllers(world, this.store);
      }
      world.scheduler.after(TICK_MS, tick);
    };
    tick();
  }

  interrupt(ms: number): void {
    if (this.outage) return;
    const world = this.#world;
    this.outage = { hangs: world.random.chance(0.5) };
    world.delays(ms);
    for (const listener of [...this.store.listeners]) listener({ type: 'OUTAGE' });
    world.straggle(() => {
      world.note('the Kubernetes API is back');
      this.outage = undefined;
      if (world.random.chance(0.7)) this.nodes.restartMonitor();
    }, ms);
  }
}
