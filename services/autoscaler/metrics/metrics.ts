// The cluster autoscaler's counters and timings, under its names. They count what this process did.

import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { BackoffCause, RemovalKind } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Evictions } from '../../../libs/gen/drover/v1/log.js';
import { type ResizeOrder, ResizeReason } from '../../../libs/gen/drover/v1/scaling.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { chosenTypeOf } from '../../../libs/model/machine-set/chosen-size.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import { registerCostGauges } from '../cost/gauges.js';
import type { Observations } from '../decide.js';
import { type Effect, scalingEventsIn } from '../decision.js';
import { optionsOf } from '../options.js';
import { acceleratorsIn } from '../state/accelerators.js';
import type { ClusterState } from '../state/cluster-state.js';
import { hintedAccelerator } from '../state/from-zero.js';
import { SKIP_REASONS } from '../state/totals.js';
import { registerGauges } from './gauges.js';

const GPU_LABELS = ['gpu_resource_name', 'gpu_name', 'dra_drivers'];
const NO_GPU = { gpu_resource_name: '', gpu_name: '', dra_drivers: '' };

const REMOVAL_REASONS: Partial<Record<RemovalKind, string>> = {
  [RemovalKind.EMPTY]: 'empty',
  [RemovalKind.UNDERUTILIZED]: 'underutilized',
  [RemovalKind.UNREADY]: 'unready',
  [RemovalKind.CONSOLIDATED]: 'consolidated',
};

export class AutoscalerMetrics {
  readonly #registry = new Registry();
  #clusterState: ClusterState | undefined;

  readonly #safe = this.#gauge(
    'cluster_autoscaler_cluster_safe_to_autoscale',
    '0 while the cluster is unhealthy or out of view',
  );
  readonly #activity = this.#gauge(
    'cluster_autoscaler_last_activity',
    'When each activity last ran, in Unix seconds',
    ['activity'],
  );
  readonly #errors = this.#counter('cluster_autoscaler_errors_total', 'Failed decisions and calls', ['type']);
  readonly #scaledUp = this.#counter(
    'cluster_autoscaler_scaled_up_nodes_total',
    'Replicas added',
    GPU_LABELS,
  );
  readonly #scaledDown = this.#counter('cluster_autoscaler_scaled_down_nodes_total', 'Nodes removed', [
    ...GPU_LABELS,
    'reason',
  ]);
  readonly #failedScaleUps = this.#counter('cluster_autoscaler_failed_scale_ups_total', 'Back-offs started', [
    ...GPU_LABELS,
    'reason',
  ]);
  readonly #failedCreations = this.#counter(
    'cluster_autoscaler_failed_node_creations_total',
    'Unfilled replicas withdrawn',
    ['reason'],
  );
  readonly #evictions = this.#counter('cluster_autoscaler_evicted_pods_total', 'Evictions tried', [
    'eviction_result',
  ]);
  readonly #skipped = this.#counter(
    'cluster_autoscaler_skipped_scale_events_count',
    'Decisions that a resource limit held back',
    ['direction', 'reason'],
  );
  readonly #unregistered = this.#counter(
    'cluster_autoscaler_old_unregistered_nodes_removed_count',
    'Machines removed for never joining',
  );
  readonly #duration = new Histogram({
    name: 'cluster_autoscaler_function_duration_seconds',
    help: 'How long a decision takes',
    labelNames: ['function'],
    buckets: [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10],
    registers: [this.#registry],
  });

  constructor() {
    registerGauges(this.#registry, () => this.#clusterState);
    registerCostGauges(this.#registry, () => this.#clusterState);
    // A counter that first shows above zero has no increase for an alert to see.
    for (const direction of ['up', 'down'])
      for (const reason of Object.values(SKIP_REASONS)) this.#skipped.inc({ direction, reason }, 0);
    for (const reason of Object.values(REMOVAL_REASONS)) this.#scaledDown.inc({ ...NO_GPU, reason }, 0);
    this.#scaledUp.inc(NO_GPU, 0);
    this.#safe.remove({});
  }

  render(): Promise<string> {
    return this.#registry.metrics();
  }

  decided(
    { clusterState, events = [], skipped }: Decision<Effect> & Observations,
    { fleet, now, decidedMs }: { fleet: Fleet; now: number; decidedMs: number },
  ): void {
    this.#clusterState = clusterState;
    if (optionsOf(fleet)) this.#safe.set(Number(clusterState?.healthy ?? false));
    else this.#safe.remove({});
    this.#duration.observe({ function: 'main' }, decidedMs / 1000);
    const scanned = clusterState?.healthy && clusterState.scan && clusterState.options.scaleDown;
    const ran = { main: true, autoscaling: clusterState, scaleUp: clusterState, scaleDown: scanned };
    for (const [activity, did] of Object.entries(ran)) if (did) this.#activity.set({ activity }, now / 1000);
    for (const labels of new Map(skipped.map((each) => [each.direction + each.reason, each])).values())
      this.#skipped.inc(labels);
    for (const { $case, value } of scalingEventsIn(events)) {
      if ($case === 'setBackedOff')
        this.#failedScaleUps.inc({ ...this.#gpuLabels(value.machineSet?.uid), reason: value.code });
      if ($case === 'sizeBackedOff' && value.cause !== BackoffCause.RECLAIMED)
        this.#failedScaleUps.inc({
          ...this.#gpuLabels(value.machineSet?.uid, value.instanceType),
          reason: value.code,
        });
      if ($case === 'removalProgressed') this.#countEvictions(this.#evictionsOf(value.machine));
    }
  }

  /** Gives the function that counts the order once it is carried out, when its Machines may be gone. */
  resizing({ machineSet, from, to, victims, reason, additions }: ResizeOrder): () => void {
    const added = Array.from({ length: Math.max(0, to - from) }, (_, index) =>
      this.#gpuLabels(machineSet?.uid, additions[index]?.instanceType),
    );
    const members = this.#setOf(machineSet?.uid)?.members ?? [];
    const gpus = victims.map(({ uid }) => {
      const victim = members.find(({ machine }) => machine.ref.uid === uid);
      return this.#gpuLabels(machineSet?.uid, victim && chosenTypeOf(victim.machine));
    });
    const verdicts = this.#clusterState?.recorded.verdicts;
    const evictions = victims.map((victim) => this.#evictionsOf(victim));
    return () => {
      for (const gpu of added) this.#scaledUp.inc(gpu);
      for (const each of evictions) this.#countEvictions(each);
      for (const [index, { uid }] of victims.entries()) {
        const kind = verdicts?.[uid]?.due?.kind ?? RemovalKind.UNDERUTILIZED;
        const code = members.find(({ machine }) => machine.ref.uid === uid)?.trouble?.code ?? 'unknown';
        if (reason === ResizeReason.UNREGISTERED) this.#unregistered.inc();
        else if (reason === ResizeReason.UNFILLED) this.#failedCreations.inc({ reason: code });
        else if (reason === ResizeReason.UNNEEDED || reason === ResizeReason.CONSOLIDATION)
          this.#scaledDown.inc({ ...gpus[index], reason: REMOVAL_REASONS[kind] });
      }
    };
  }

  failed(type: 'apiCallError' | 'internalError'): void {
    this.#errors.inc({ type });
  }

  /** The controller evicts. The replica that ends the removal counts them, so that they count once. */
  #evictionsOf(ref: ObjectRef | undefined): Evictions | undefined {
    const confirmed = ref && this.#clusterState?.recorded.verdicts[ref.uid]?.due?.confirmed !== undefined;
    return confirmed ? this.#clusterState?.fleet.machine(ref)?.evictions : undefined;
  }

  #countEvictions(evictions: Evictions | undefined): void {
    for (const [result, count] of Object.entries(evictions ?? {}))
      this.#evictions.inc({ eviction_result: result }, count);
  }

  #setOf(uid: string | undefined) {
    return this.#clusterState?.sets.find(({ set }) => set.ref.uid === uid);
  }

  #gpuLabels(setUid: string | undefined, instanceType = '') {
    const { set, sizes } = this.#setOf(setUid) ?? {};
    const template = sizes?.templateOf(instanceType);
    if (!set || !template) return NO_GPU;
    const [resource] = acceleratorsIn(template.capacity, template.host.labels, hintedAccelerator(set)).sort();
    return resource
      ? {
          ...NO_GPU,
          gpu_resource_name: resource,
          gpu_name: template.host.labels[NodeLabel.accelerator] ?? 'generic',
        }
      : NO_GPU;
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }

  #gauge(name: string, help: string, labelNames: string[] = []): Gauge {
    return new Gauge({ name, help, labelNames, registers: [this.#registry] });
  }
}
