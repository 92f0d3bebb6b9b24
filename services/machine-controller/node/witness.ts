import { reportsIn } from '../../../libs/kube/objects.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { ClusterConnection } from '../cluster/connection.js';
import { NO_CLUSTER_VIEW } from '../shell/cluster-view.js';
import type { World } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';

const UNREADABLE = { ...NO_CLUSTER_VIEW, attached: true };

/** A watch can be stale without anyone knowing, so a Node counts as silent only on a direct read (P6). */
export class Witness {
  readonly #shell: Shell;
  readonly #cluster: ClusterConnection | undefined;

  constructor(shell: Shell, cluster: ClusterConnection | undefined) {
    this.#shell = shell;
    this.#cluster = cluster;
  }

  /** Reads the Nodes that seem silent. Gives what makes a world fit to judge the absence of these VMs in. */
  async hear(machines: Machine[]): Promise<(world: World) => World> {
    const cluster = this.#cluster;
    const seemsSilent = (name: string) => {
      const node = cluster?.view.node(name);
      return !node || !reportsIn(node);
    };
    const names = machines.flatMap(({ node }) => (node?.exists && seemsSilent(node.name) ? node.name : []));
    try {
      if (cluster?.view.fresh) await Promise.all(names.map((name) => cluster.reread(name)));
      return (world) => world;
    } catch (error) {
      this.#shell.log.warn({ err: error }, 'a Node cannot be read, so no VM counts as gone for now');
      return (world) => ({ ...world, cluster: UNREADABLE });
    }
  }
}
