import type { ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import type { KubeNode } from '../../libs/kube/objects.js';
import { CLUSTER } from '../../libs/model/cluster/state.js';
import { event } from '../../libs/model/common/events.js';
import type { Change } from '../../libs/model/fleet/fleet.js';
import { LOG_ITSELF } from '../../libs/model/oversight/state.js';
import { everySubject } from '../../libs/model/queries/subjects.js';
import { Reconciler } from '../../libs/runtime/reconciler.js';
import { Tasks } from '../../libs/runtime/tasks.js';
import { everyTick } from '../../libs/runtime/ticks.js';
import { type Logger, withCorrelation } from '../../libs/service/logger.js';
import type { Clock } from '../../libs/util/clock.js';
import { messageOf } from '../../libs/util/errors.js';
import { summarize } from '../../libs/views/summary.js';
import { CatalogRefresher } from './catalog/refresher.js';
import { Approver, clearBacklog } from './certificates/approver.js';
import type { ReadPkcs10 } from './certificates/request.js';
import type { ClusterConnection } from './cluster/connection.js';
import { type Contact, onContact } from './cluster/decide.js';
import { affectedBy, affectedByNode, passOver, settleMsOf, withheldWork } from './kinds.js';
import { checkNetworks } from './network/kind.js';
import { NoticePoller } from './notices/poller.js';
import { ModeMonitor } from './observe-only/monitor.js';
import { auditRequests } from './removal/external/audit.js';
import { Resync } from './resync/resync.js';
import type { Rivals } from './rivals/rivals.js';
import { type Actuator, Cloud } from './shell/cloud.js';
import { NO_CLUSTER_VIEW } from './shell/cluster-view.js';
import type { World } from './shell/decision.js';
import { Heartbeats } from './shell/heartbeats.js';
import type { Shell } from './shell/shell.js';
import { Store, type StorePorts } from './shell/store.js';
import { createWorkers } from './workers.js';

interface ControllerPorts extends Omit<StorePorts, 'now' | 'cluster'> {
  cluster: ClusterConnection | undefined;
  /** Given only if certificate requests are to be approved. */
  readPkcs10?: ReadPkcs10;
  observeOnly?: boolean;
  /** By provider. */
  actuators: ReadonlyMap<string, Actuator>;
  scheduleWakeUp(object: ObjectRef, dueAt: number): Promise<void>;
  /** Reaches `heard` of every replica's heartbeats. */
  announceSending(launchIds: string[]): void;
  clock: Clock;
  log: Logger;
}

/** The whole controller behind its ports: it knows neither NATS nor the wall clock. */
export class Controller {
  readonly shell: Shell;
  readonly monitor: ModeMonitor;
  readonly #observeOnly: boolean;
  readonly #reconciler: Reconciler<World>;
  readonly #resync: Resync;
  readonly #cluster: ClusterConnection | undefined;
  readonly #approver: Approver | undefined;
  readonly #rivals: Rivals | undefined;
  readonly #stopping = new AbortController();
  #running = false;

  constructor(ports: ControllerPorts) {
    const { fleet, clock, log, newId, scheduleWakeUp, observeOnly = false } = ports;
    const store = new Store({
      ...ports,
      cluster: ports.cluster?.view ?? NO_CLUSTER_VIEW,
      now: () => clock.now(),
    });
    const tasks = new Tasks(clock, log, (object) => this.#reconciler.poke(object));
    const cloud = new Cloud(ports.actuators, fleet, observeOnly);
    const heartbeats = new Heartbeats(clock, ports.announceSending);
    this.shell = { fleet, store, tasks, heartbeats, clock, log, newId, cloud };
    this.monitor = new ModeMonitor(this.shell);
    this.#observeOnly = observeOnly;
    const workers = createWorkers(this.shell, ports.cluster);
    this.#cluster = ports.cluster;
    this.#rivals = workers.rivals;
    this.#approver =
      ports.cluster && ports.readPkcs10 && new Approver(this.shell, ports.cluster, ports.readPkcs10);
    this.#resync = new Resync(this.shell, workers.observer, this.monitor.strays, workers.rivals);
    this.monitor.report.addSource(() => [
      ...withheldWork(store.world()),
      ...workers.configurer.withheld(),
      ...this.#resync.withheld(),
      ...(this.#approver?.withheld() ?? []),
    ]);
    this.#reconciler = new Reconciler({
      store,
      clock,
      log,
      scheduleWakeUp,
      decide: (aggregate, world) => passOver(aggregate, world, workers),
      settleMs: (object) => settleMsOf(object, fleet),
    });
  }

  /** Replays the log, then takes up whatever work the state shows to be unfinished. */
  async start(): Promise<void> {
    const { store, fleet, newId } = this.shell;
    await store.catchUp();
    await store.change(LOG_ITSELF, { reason: 'first-start' }, () => ({
      object: LOG_ITSELF,
      events: fleet.get(LOG_ITSELF) ? [] : [event('logStarted', { logId: newId(), epoch: 1 })],
    }));
    await this.monitor.start(this.#observeOnly, this.#stopping.signal);
    this.#running = true;
    this.#reconciler.start();
    this.#pokeAll();
    this.#watchCluster();
    if (this.#approver) this.#approver.start(this.#stopping.signal);
    else await clearBacklog(store);
    void this.#keepResyncing();
    new NoticePoller(this.shell).start(this.#stopping.signal);
    new CatalogRefresher(this.shell).start(this.#stopping.signal);
  }

  async stop(): Promise<void> {
    this.#running = false;
    this.#stopping.abort();
    this.#rivals?.stop();
    this.#reconciler.stop();
    await this.shell.tasks.stop();
  }

  committed(change: Change): void {
    const resumed = this.monitor.committed(change);
    if (!this.#running) return;
    if (resumed) this.#resume();
    withCorrelation(change.commit.cause?.correlationId, () => {
      this.#logEvents(change);
      this.#approver?.committed(change);
      this.#rivals?.committed(change);
      for (const object of affectedBy(change, this.shell.fleet)) this.#reconciler.poke(object);
    });
  }

  woken(object: ObjectRef): void {
    withCorrelation(this.shell.newId(), () => this.#reconciler.woken(object));
  }

  /** After an outage, any wake-up may have been lost. */
  rearmAll(): void {
    this.#reconciler.rearm(Number.POSITIVE_INFINITY);
  }

  /** Takes up all that observe-only mode held back. */
  #resume(): void {
    this.#pokeAll();
    this.#approver?.resume();
    this.#resync.run();
  }

  #pokeAll(): void {
    const { fleet, newId } = this.shell;
    for (const { state } of everySubject(fleet))
      withCorrelation(newId(), () => this.#reconciler.poke(state.ref));
  }

  #watchCluster(): void {
    const { fleet, newId } = this.shell;
    const contact = (news: Contact) => {
      this.#recordContact(news);
      if (news.type !== 'reached') return;
      this.#pokeAll();
      this.#rivals?.review();
    };
    const nodeChanged = (...versions: (KubeNode | undefined)[]) =>
      withCorrelation(newId(), () => {
        for (const object of versions.flatMap((node) => (node ? affectedByNode(node, fleet) : [])))
          this.#reconciler.poke(object);
        this.#approver?.nodeChanged(versions[0], versions[1]);
      });
    if (this.#cluster) this.#cluster.watch({ contact, nodeChanged }, this.#stopping.signal);
    else contact({ type: 'detached' });
  }

  #recordContact(news: Contact): void {
    const { fleet, store, log } = this.shell;
    store
      .change(CLUSTER, { reason: 'watch' }, () => ({ object: CLUSTER, events: onContact(news, fleet) }))
      .catch((error: unknown) => log.error({ err: error }, messageOf(error)));
  }

  #keepResyncing(): Promise<void> {
    const { clock, store } = this.shell;
    return everyTick(clock, store.world().policy.resync, this.#stopping.signal, () => {
      this.#resync.run();
      checkNetworks(this.shell);
      if (this.#cluster) auditRequests(this.shell, this.#cluster);
      this.#rivals?.review();
      // An outage left on record, as by a replica that died, would keep every health check off.
      const uid = this.#cluster?.freshUid();
      if (uid) this.#recordContact({ type: 'reached', uid });
    });
  }

  #logEvents({ object: { kind, namespace, name }, commit }: Change): void {
    for (const { kind: happened } of commit.events) {
      if (!happened) continue;
      const { type, summary } = summarize(happened);
      const level = /(Failed|Lost|Blocked)$/.test(type) ? 'warn' : 'info';
      this.shell.log[level]({ kind, namespace, name, event: type }, summary);
    }
  }
}
