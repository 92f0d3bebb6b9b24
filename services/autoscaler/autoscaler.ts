// The shell around the decision: it gathers a snapshot, commits, and runs the effects.
import { type Client, ClientError, Status } from 'nice-grpc';
import type { Append } from '../../libs/eventlog/append.js';
import { FORMAT_VERSION } from '../../libs/eventlog/commits.js';
import type { ResizeOrder, ScalingDefinition } from '../../libs/gen/drover/v1/scaling.js';
import type { KubeApi } from '../../libs/kube/api.js';
import type { Pod } from '../../libs/kube/scheduling.js';
import { AUTOSCALER_REF, type ScalingEvent } from '../../libs/model/autoscaler/state.js';
import { event } from '../../libs/model/common/events.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import { correlationId, type Logger, withCorrelation } from '../../libs/service/logger.js';
import type { Clock } from '../../libs/util/clock.js';
import { messageOf } from '../../libs/util/errors.js';
import { summarize } from '../../libs/views/summary.js';
import { evict, inspect, patchNode } from './cluster/nodes.js';
import { PodEvents } from './cluster/pod-events.js';
import { type ClusterWatch, watchCluster } from './cluster/watch.js';
import { decide } from './decide.js';
import { cordonPatch, uncordonPatch } from './down/cordon.js';
import type { Effect } from './draft.js';
import type { AutoscalerMetrics } from './metrics/metrics.js';
import { optionsOf } from './options.js';
import { Pacer } from './pacer.js';
import type { Inspection, Tuning } from './snapshot.js';
import { isUnschedulable } from './survey/pods.js';

export const SERVICE = 'autoscaler';

const PAUSE_AFTER_ERROR_MS = 1000;

interface AutoscalerPorts {
  fleet: Fleet;
  /** Tells how far the log has been folded into `fleet`. */
  projection: { reached(sequence: number): Promise<void>; catchUp(): Promise<void> };
  append: Append;
  controller: Client<ScalingDefinition>;
  /** Undefined without a kubeconfig. */
  kube: KubeApi | undefined;
  settings: Tuning & { observeOnly: boolean; scaleUpSettle: number; scanInterval: number };
  metrics: AutoscalerMetrics;
  clock: Clock;
  newId(): string;
  log: Logger;
  stop: AbortSignal;
}

export class Autoscaler {
  readonly #ports: AutoscalerPorts;
  readonly #pacer: Pacer;
  readonly #podEvents: PodEvents | undefined;
  readonly #refusedOrders = new Set<string>();
  /** When each pod's eviction was last tried, by its uid. */
  readonly #evictionTried = new Map<string, number>();
  readonly #complaints = new Map<string, number>();
  #watch: ClusterWatch | undefined;
  #scanAt = 0;

  constructor(ports: AutoscalerPorts) {
    const { kube, settings, clock, newId, stop } = ports;
    this.#ports = ports;
    this.#podEvents = kube && new PodEvents(kube, (error) => this.#complain('post an event', error));
    const pass = () =>
      withCorrelation(newId(), () =>
        this.#pass().catch((error: unknown) => {
          this.#complain('decide', error);
          this.#pacer.at(clock.now() + PAUSE_AFTER_ERROR_MS);
        }),
      );
    this.#pacer = new Pacer(pass, settings.scaleUpSettle, clock, stop);
  }

  /** Something that a decision reads has changed. */
  poke(): void {
    this.#pacer.soon();
  }

  async #pass(): Promise<void> {
    const { fleet, projection, settings, metrics, clock, newId } = this.#ports;
    await projection.catchUp();
    this.#watchIfNeeded();
    const inspections = await this.#inspectRemovals();
    const [now, expected, basis] = [clock.now(), fleet.sequenceOf(AUTOSCALER_REF), fleet.position];
    const scan = now >= this.#scanAt;
    const decision = decide({
      fleet,
      cluster: this.#watch?.snapshot(inspections),
      now,
      seed: newId(),
      tuning: settings,
      observeOnly: settings.observeOnly || isObserveOnly(fleet),
      scan,
      refusedOrders: this.#refusedOrders,
    });
    const decidedMs = clock.now() - now;
    if (!(await this.#commit(decision.events, { expected, basis, time: now }))) return this.poke();

    this.#refusedOrders.clear();
    metrics.decided(decision, { fleet, now, decidedMs });
    this.#ports.log[decision.survey?.options.verbose ? 'info' : 'debug'](
      { scan, decidedMs, effects: decision.effects.map(({ type }) => type) },
      'decided',
    );
    if (scan && decision.complete) this.#scanAt = now + settings.scanInterval;
    const ended = decision.events.some(({ $case }) => $case === 'removalEnded');
    this.#scanAt = ended ? 0 : Math.min(this.#scanAt, decision.scanAt);
    this.#pacer.at(Math.min(decision.wakeAt, decision.complete ? this.#scanAt : now + PAUSE_AFTER_ERROR_MS));
    await Promise.all(
      decision.effects.map((effect) =>
        this.#run(effect).catch((error: unknown) => this.#complain(effect.type, error)),
      ),
    );
  }

  /** A cluster's pods take much memory, so they are not watched until autoscaling is first turned on. */
  #watchIfNeeded(): void {
    const { fleet, kube, clock, stop } = this.#ports;
    if (this.#watch || !kube || (!optionsOf(fleet) && !fleet.get(AUTOSCALER_REF))) return;
    const listener = {
      podChanged: (before: Pod | undefined, after: Pod | undefined) => this.#podChanged(before, after),
      changed: () => this.poke(),
      failed: (path: string, error: unknown) => this.#complain(`watch ${path}`, error),
    };
    this.#watch = watchCluster(kube, listener, () => clock.now(), stop);
  }

  #podChanged(before: Pod | undefined, after: Pod | undefined): void {
    const [was, is] = [before, after].map((pod) => pod !== undefined && isUnschedulable(pod));
    const nodeName = (after ?? before)?.spec.nodeName;
    if (before && was && !is) this.#podEvents?.forget(before);
    if (before && !after) this.#evictionTried.delete(before.metadata.uid);
    if (is && !was) this.#pacer.afterSettling();
    else if (was !== is || this.#removalNodes().some((name) => name === nodeName)) this.poke();
  }

  #removalNodes(): string[] {
    return Object.values(autoscalerOf(this.#ports.fleet).removals).map(({ node }) => node);
  }

  /** A removal whose Node cannot be read stays where it is. */
  async #inspectRemovals(): Promise<Map<string, Inspection>> {
    const { kube } = this.#ports;
    const inspections = new Map<string, Inspection>();
    const read = async (name: string) => kube && inspections.set(name, await inspect(kube, name));
    await Promise.all(
      this.#removalNodes().map((name) =>
        read(name).catch((error: unknown) => this.#complain('inspect a Node', error)),
      ),
    );
    return inspections;
  }

  /** False if another replica decided first. */
  async #commit(
    events: ScalingEvent[],
    { expected, basis, time }: Record<'expected' | 'basis' | 'time', number>,
  ): Promise<boolean> {
    if (events.length === 0) return true;
    const { fleet, append, projection, newId, log } = this.#ports;
    const wrapped = events.map((kind) => event('autoscaler', { kind }));
    const commit = {
      id: newId(),
      time,
      actor: SERVICE,
      cause: { reason: 'autoscale', detail: '', correlationId: correlationId() ?? '' },
      formatVersion: FORMAT_VERSION,
      basis,
      object: AUTOSCALER_REF,
      events: wrapped.map((kind) => ({ kind })),
    };
    const sequence = await append(commit, AUTOSCALER_REF, expected);
    if (sequence === 'conflict') return false;
    await projection.reached(sequence);
    if (fleet.isVoid(sequence)) return false;
    for (const { type, summary } of wrapped.map(summarize)) log.info({ event: type }, summary);
    return true;
  }

  async #run(effect: Effect): Promise<void> {
    const { kube, controller, clock } = this.#ports;
    if (effect.type === 'resize') return this.#resize(effect.order);
    if (!kube) return;
    switch (effect.type) {
      case 'reportLinking':
        await controller.reportLinking(effect);
        return;
      case 'relistNodes':
        await this.#watch?.relistNodes();
        return this.poke();
      case 'cordon':
        return patchNode(kube, effect.node, cordonPatch(effect.node, effect.unschedulable, clock.now()));
      case 'uncordon':
        return patchNode(kube, effect.node, uncordonPatch(effect.node));
      case 'evict':
        await Promise.all(effect.pods.map((pod) => this.#evict(kube, pod, effect.maxGraceSeconds)));
        return;
      case 'tellPods':
        for (const pod of effect.pods) this.#podEvents?.tell(pod, effect.reason, effect.message);
    }
  }

  async #resize(order: ResizeOrder): Promise<void> {
    try {
      await this.#ports.controller.resize({ order });
      this.#ports.metrics.resized(order);
    } catch (error) {
      if (
        !(error instanceof ClientError) ||
        ![Status.FAILED_PRECONDITION, Status.NOT_FOUND].includes(error.code)
      )
        throw error;
      this.#ports.log.info(error.details);
      this.#refusedOrders.add(order.machineSet?.uid ?? '');
      this.#pacer.at(this.#ports.clock.now() + PAUSE_AFTER_ERROR_MS);
    }
  }

  async #evict(kube: KubeApi, pod: Pod, maxGraceSeconds: number): Promise<void> {
    const { settings, metrics, clock } = this.#ports;
    const retryAt = (this.#evictionTried.get(pod.metadata.uid) ?? 0) + settings.scanInterval;
    if (clock.now() < retryAt) return this.#pacer.at(retryAt);
    this.#evictionTried.set(pod.metadata.uid, clock.now());
    metrics.evicted(await evict(kube, pod, maxGraceSeconds));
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
