// The shell around the decision: it gathers what a decision reads, and says when the next is due.

import type { Client } from 'nice-grpc';
import type { ScalingDefinition } from '../../libs/gen/drover/v1/scaling.js';
import type { KubeApi } from '../../libs/kube/api.js';
import type { Pod } from '../../libs/kube/scheduling.js';
import { AUTOSCALER_REF } from '../../libs/model/autoscaler/state.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import { headroomsOf } from '../../libs/model/queries/autoscaler.js';
import { type Pass, Reconciler } from '../../libs/runtime/reconciler.js';
import { type LogPorts, Store } from '../../libs/runtime/store.js';
import { PAUSE_AFTER_ERROR_MS, Tasks } from '../../libs/runtime/tasks.js';
import { type Logger, withCorrelation } from '../../libs/service/logger.js';
import type { Clock, MonotonicClock } from '../../libs/util/clock.js';
import { messageOf } from '../../libs/util/errors.js';
import { summarize } from '../../libs/views/summary.js';
import { inspect } from './cluster/nodes.js';
import { SchedulerActivity } from './cluster/scheduler-activity.js';
import { type ClusterWatch, watchCluster } from './cluster/watch.js';
import { CostReporter } from './cost/reporter.js';
import { decide } from './decide.js';
import { ORIGIN } from './decision.js';
import { nodesBeingRemoved } from './down/removal.js';
import { Effects } from './effects.js';
import type { AutoscalerMetrics } from './metrics/metrics.js';
import { optionsOf } from './options.js';
import { afterScan, type Plans, type Solver } from './solver/problem.js';
import { isUnschedulable } from './state/pods.js';
import { Burst, needOfPendingPod } from './steering/burst.js';
import type { Inspection, Tuning, World } from './world.js';

export const SERVICE = 'autoscaler';

/** Lets the commits of one change arrive together. */
const SETTLE_MS = 20;

interface AutoscalerPorts extends LogPorts {
  controller: Client<ScalingDefinition>;
  /** Undefined without a kubeconfig. */
  kube: KubeApi | undefined;
  settings: Tuning & { observeOnly: boolean; scaleUpSettle: number; scanInterval: number };
  solve: Solver;
  metrics: AutoscalerMetrics;
  clock: Clock;
  timers: MonotonicClock;
  log: Logger;
  stop: AbortSignal;
}

/** The whole autoscaler behind its ports: it knows neither NATS nor the wall clock. */
export class Autoscaler {
  readonly cost: CostReporter;
  readonly #ports: AutoscalerPorts;
  readonly #reconciler: Reconciler<World>;
  readonly #effects: Effects;
  readonly #complaints = new Map<string, number>();
  readonly #burst: Burst;
  readonly #scheduler = new SchedulerActivity();
  #watch: ClusterWatch | undefined;
  /** The Nodes that are being removed, as read after the autoscaler's commit with this sequence. */
  #inspected = { sequence: 0, nodes: new Map<string, Inspection>() };
  #sightings: World['sightings'] = new Map();
  #plans: Plans = {};
  #scanAt = 0;
  #restUntil = 0;

  constructor(ports: AutoscalerPorts) {
    const { clock, log } = ports;
    const store = new Store(ports, SERVICE, () => this.#world());
    this.#ports = ports;
    this.#burst = new Burst(ports.settings.scaleUpSettle);
    this.cost = new CostReporter({
      ...ports,
      world: () => this.#world(),
      isWatching: () => this.#watch !== undefined,
    });
    this.#effects = new Effects({
      ...ports,
      store,
      tasks: new Tasks(clock, log, () => this.poke()),
      planned: (scope, plan) => {
        this.#plans = { ...this.#plans, [scope]: plan };
        this.poke();
      },
      relistNodes: async () => {
        await this.#watch?.relistNodes();
        this.poke();
      },
      failed: (what, error) => this.#complain(what, error),
    });
    this.#reconciler = new Reconciler({
      store,
      clock,
      log,
      settleMs: () => (this.#burst.isLone ? 0 : SETTLE_MS),
      notBefore: () => Math.max(this.#restUntil, this.#burst.endsAt(clock.now())),
      read: () => this.#read(),
      decide: (_, world) => this.#pass(world),
      failed: (error) => this.#complain('decide', error),
    });
  }

  /** To be called once the log is replayed. */
  start(): void {
    const { stop } = this.#ports;
    if (stop.aborted) return;
    stop.addEventListener('abort', () => this.#reconciler.stop());
    this.#reconciler.start();
    this.poke();
  }

  /** Something that a decision reads has changed. */
  poke(): void {
    withCorrelation(this.#ports.newId(), () => this.#reconciler.poke(AUTOSCALER_REF));
  }

  async #read(): Promise<void> {
    const { fleet, projection } = this.#ports;
    this.#burst.close();
    await projection.catchUp();
    this.#watchIfNeeded();
    this.#inspected = { sequence: fleet.sequenceOf(AUTOSCALER_REF), nodes: await this.#inspectRemovals() };
  }

  #world(): World {
    const { fleet, settings, clock, newId } = this.#ports;
    const now = clock.now();
    return {
      fleet,
      cluster: this.#watch?.snapshot(this.#inspected.nodes),
      now,
      seed: newId(),
      tuning: settings,
      sightings: this.#sightings,
      scheduler: this.#scheduler.news(),
      observeOnly: settings.observeOnly || isObserveOnly(fleet),
      plans: this.#plans,
      scan: now >= this.#scanAt || Object.values(this.#plans).some(({ isNew }) => isNew),
    };
  }

  #pass(world: World): Pass {
    const { settings, metrics, clock, log } = this.#ports;
    const { fleet, now, scan } = world;
    // Another replica has decided, so a removal may be further on than its Node was when it was read.
    if (fleet.sequenceOf(AUTOSCALER_REF) !== this.#inspected.sequence) return { wakeAt: now };
    const decision = decide(world);
    const { events = [], effects = [], wakeAt = Number.POSITIVE_INFINITY, complete } = decision;
    const decidedMs = clock.now() - now;
    // Deciding takes at most half of the time, which leaves the rest to the watches.
    this.#restUntil = clock.now() + decidedMs;
    const nextScan = scan && complete ? now + settings.scanInterval : this.#scanAt;
    const scanAt = Math.max(now, Math.min(nextScan, decision.scanAt));
    const act = () => {
      this.#scanAt = scanAt;
      if (complete) {
        this.#sightings = decision.sightings;
        this.#plans = afterScan(this.#plans, world.plans);
        if (world.cluster) this.#scheduler.dismiss(world.scheduler);
      }
      metrics.decided(decision, { fleet, now, decidedMs });
      for (const { type, summary } of events.map(summarize)) log.info({ event: type }, summary);
      log[decision.clusterState?.options.verbose ? 'info' : 'debug'](
        { scan, decidedMs, effects: effects.map(({ type }) => type) },
        'decided',
      );
      for (const effect of effects) this.#effects.run(effect);
    };
    return {
      events,
      origin: ORIGIN,
      wakeAt: Math.min(wakeAt, complete ? scanAt : now + PAUSE_AFTER_ERROR_MS),
      act,
    };
  }

  /** A cluster's pods take much memory, so they are not watched until autoscaling is first turned on. */
  #watchIfNeeded(): void {
    const { fleet, kube, clock, timers, stop } = this.#ports;
    if (this.#watch || !kube || (!optionsOf(fleet) && !fleet.get(AUTOSCALER_REF))) return;
    const listener = {
      podChanged: (before: Pod | undefined, after: Pod | undefined) => this.#podChanged(before, after),
      podsOwed: (uid: string, owes: boolean) => this.#burst.noteSign(uid, owes, clock.now()),
      changed: () => this.poke(),
      failed: (path: string, error: unknown) => this.#complain(`watch ${path}`, error),
    };
    this.#watch = watchCluster(kube, listener, () => clock.now(), stop, timers);
  }

  #podChanged(before: Pod | undefined, after: Pod | undefined): void {
    const [was, is] = [before, after].map((pod) => pod !== undefined && isUnschedulable(pod));
    const nodeName = (after ?? before)?.spec.nodeName;
    this.#scheduler.note(before, after, this.#ports.clock.now());
    this.#burst.notePod(before, after, this.#ports.clock.now());
    if (before && was && !is) this.#effects.podEvents?.forget(before);
    if ((is && !was) || (!was && this.#takesHeadroom(before, after))) this.#gather(is ?? false);
    else if (was !== is || nodesBeingRemoved(this.#ports.fleet).some(({ name }) => name === nodeName))
      this.poke();
  }

  #takesHeadroom(before: Pod | undefined, after: Pod | undefined): boolean {
    if (before?.spec.nodeName || !after?.spec.nodeName) return false;
    return headroomsOf(this.#ports.fleet).some(({ assessment }) => assessment?.wanted);
  }

  /** A pod has turned unschedulable or taken room that is kept, and others may be about to. */
  #gather(isPending: boolean): void {
    const { clock, fleet } = this.#ports;
    this.#burst.add(clock.now(), isPending ? needOfPendingPod(fleet) : 'took');
    this.poke();
  }

  /** A removal whose Node cannot be read stays where it is. */
  async #inspectRemovals(): Promise<Map<string, Inspection>> {
    const { kube, fleet } = this.#ports;
    const inspections = new Map<string, Inspection>();
    if (!kube) return inspections;
    await Promise.all(
      nodesBeingRemoved(fleet).map(({ name, stage }) =>
        inspect(kube, name).then(
          (found) => inspections.set(name, { ...found, stage }),
          (error: unknown) => this.#complain('inspect a Node', error),
        ),
      ),
    );
    return inspections;
  }

  /** Each kind of failure is counted every time, and logged once a minute. */
  #complain(what: string, error: unknown): void {
    const { log, metrics, clock, stop } = this.#ports;
    if (stop.aborted) return;
    metrics.failed(what === 'decide' ? 'internalError' : 'apiCallError');
    if (clock.now() - (this.#complaints.get(what) ?? 0) < 60_000) return;
    this.#complaints.set(what, clock.now());
    log.warn(what === 'decide' ? { err: error } : {}, `cannot ${what}: ${messageOf(error)}`);
  }
}
