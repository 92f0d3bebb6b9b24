import { KubeError } from '../../../libs/kube/api.js';
import { Informer } from '../../../libs/kube/informer.js';
import { servesOwnMachines } from '../../../libs/kube/machine-api.js';
import { CLUSTER } from '../../../libs/model/cluster/state.js';
import { event } from '../../../libs/model/common/events.js';
import { type Change, machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { KINDS } from '../../../libs/resources/kinds.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { ClusterConnection } from '../cluster/connection.js';
import type { Shell } from '../shell/shell.js';
import { Claims, type ClusterMachine, claimOf, rivalEvents } from './claims.js';

const ORIGIN = { reason: 'watch' };

/**
 * Follows the Machines in the cluster's own API. The watch only says that something may have changed:
 * each commit, drain, termination and sweep rests on a direct read (P6).
 */
export class Rivals {
  readonly #shell: Shell;
  readonly #cluster: ClusterConnection;
  #watch: { informer: Informer<ClusterMachine>; claims: Claims; stop: AbortController } | undefined;
  #everAnswered = false;
  #outdated = false;
  #stopped = false;

  constructor(shell: Shell, cluster: ClusterConnection) {
    this.#shell = shell;
    this.#cluster = cluster;
  }

  stop(): void {
    this.#stopped = true;
    this.#unwatch();
  }

  committed({ after }: Change): void {
    const machine = machineOf(after);
    if (machine && this.#watch?.informer.fresh && rivalEvents(machine, this.#watch.claims).length > 0)
      this.review();
  }

  /** Brings the log in line with the cluster, which may also have begun or ceased to serve Machines. */
  review(): void {
    const { tasks, fleet, log } = this.#shell;
    this.#outdated = true;
    tasks.run(CLUSTER, 'rivals', async () => {
      while (this.#outdated && this.#cluster.view.fresh) {
        this.#outdated = false;
        const watch = this.#watch;
        if (watch?.informer.fresh && differing(fleet.machines(), watch.claims).length === 0) return;
        const claims = await this.read().catch((err: unknown) => log.warn({ err }, messageOf(err)));
        if (!claims) return;
        await this.#record(fleet.machines(), claims);
      }
    });
  }

  /** Once this returns, the log shows which of these Machines have a rival. Throws if that cannot be known. */
  async verify(machines: Machine[]): Promise<void> {
    const claims = await this.read(machines.some(({ vm }) => vm?.takenOver));
    if (claims) await this.#record(machines, claims);
  }

  /**
   * Undefined where a cluster that is not known to serve Machines gives no answer, so that its outage
   * holds nothing up. `wary` is for VMs that came from another manager.
   */
  async read(wary = false): Promise<Claims | undefined> {
    const suspected = this.#watch !== undefined || this.#shell.fleet.cluster().servesMachines === true;
    const { fresh } = this.#cluster.view;
    try {
      // It may be another cluster that answers.
      if (!fresh) throw new Error('the Kubernetes API cannot be reached');
      return await this.#list();
    } catch (error) {
      if (!suspected && !this.#watch && (!wary || (!fresh && this.#everAnswered))) return undefined;
      const why = "the cluster's own Machines cannot be read, and one of them may hold the VM";
      throw new Error(`${why}: ${messageOf(error)}`, { cause: error });
    }
  }

  async #list(): Promise<Claims> {
    if (!this.#watch) {
      const serves = await servesOwnMachines(this.#cluster.api);
      this.#everAnswered = true;
      if (serves) this.#startWatch();
      await this.#recordServing(serves);
    }
    const watch = this.#watch;
    if (!watch) return new Claims();
    await watch.informer.refresh().catch((error: unknown) => {
      if (error instanceof KubeError && error.code === 404) this.#unwatch();
      throw error;
    });
    return watch.claims;
  }

  #startWatch(): void {
    if (this.#watch) return;
    const [claims, stop] = [new Claims(), new AbortController()];
    const informer = new Informer<ClusterMachine>(this.#cluster.api, {
      path: `/apis/${KINDS.Machine.apiVersion}/machines`,
      timers: this.#cluster.timers,
      trim,
      onChange: (before, after) => {
        claims.replace(before, after);
        if (claimOf(before) !== claimOf(after)) this.review();
      },
      // The group may have gone, or become Drover's own, while the watch was broken.
      beforeList: async () => {
        if (await servesOwnMachines(this.#cluster.api)) return;
        if (this.#watch?.stop === stop) this.#unwatch();
        throw new Error('the cluster serves no Machines of its own');
      },
      onFresh: () => this.review(),
    });
    this.#watch = { informer, claims, stop };
    if (!this.#stopped) void informer.run(stop.signal);
  }

  #unwatch(): void {
    this.#watch?.stop.abort();
    this.#watch = undefined;
  }

  async #recordServing(served: boolean): Promise<void> {
    const { store, fleet } = this.#shell;
    const differs = () => served !== (fleet.cluster().servesMachines ?? false);
    if (!differs()) return;
    await store.change(CLUSTER, ORIGIN, () => ({
      object: CLUSTER,
      events: differs() ? [event('clusterMachinesChanged', { served })] : [],
    }));
  }

  async #record(machines: Machine[], claims: Claims): Promise<void> {
    const { store, fleet } = this.#shell;
    const current = machines.flatMap(({ ref }) => fleet.machine(ref) ?? []);
    await Promise.all(
      differing(current, claims).map(({ ref }) =>
        store.changeMachine(ref, ORIGIN, (machine) => rivalEvents(machine, claims)),
      ),
    );
  }
}

const differing = (machines: Machine[], claims: Claims) =>
  machines.filter((machine) => rivalEvents(machine, claims).length > 0);

function trim({ metadata, spec }: ClusterMachine): ClusterMachine {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, finalizers } =
    metadata;
  return {
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, finalizers },
    spec: { providerID: spec?.providerID },
  };
}
