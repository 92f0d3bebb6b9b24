// The autoscaler's effects, and the builder that each step of a decision adds to.
import type { HeadroomAssessed } from '../../libs/gen/drover/v1/autoscaler_log.js';
import type { ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import type { Addition, ResizeOrder, ResizeReason } from '../../libs/gen/drover/v1/scaling.js';
import type { Node, Pod } from '../../libs/kube/scheduling.js';
import { isScaleUp, type ScalingEvent } from '../../libs/model/autoscaler/state.js';
import { type DomainEvent, event } from '../../libs/model/common/events.js';
import type { MachineSet } from '../../libs/model/machine-set/state.js';
import type { Decision } from '../../libs/runtime/decision.js';
import type { Origin } from '../../libs/runtime/store.js';
import { describeOrder } from '../../libs/views/autoscaler-summary.js';
import type { Problem, Scope } from './solver/problem.js';
import type { Sighting } from './world.js';

/** Keeps a commit well below a message's size. What is left over is decided again at once. */
export const MAX_PER_DECISION = 100;

export interface Nomination {
  pod: Pod;
  node: string;
}

export type Effect =
  | { type: 'resize'; order: ResizeOrder }
  | { type: 'reportLinking'; machineSet: ObjectRef; problem: string }
  | { type: 'reportHeadroom'; headroom: ObjectRef; assessment: HeadroomAssessed }
  | { type: 'relistNodes' }
  | { type: 'nominate'; nominations: Nomination[] }
  | { type: 'openNodes'; nodes: Node[] }
  | { type: 'plan'; scope: Scope; key: string; problem: Problem }
  | { type: 'tellPods'; pods: Pod[]; reason: 'TriggeredScaleUp' | 'NotTriggerScaleUp'; message: string };

const HARMLESS_WHILE_OBSERVING: Effect['type'][] = ['relistNodes', 'reportLinking', 'reportHeadroom', 'plan'];

type Body<Type> = Extract<ScalingEvent, { $case: Type }>['value'];

export const ORIGIN: Origin = { reason: 'autoscale' };

export function scalingEvent<Type extends ScalingEvent['$case']>(
  $case: Type,
  value: Body<Type>,
): DomainEvent {
  return event('autoscaler', { kind: { $case, value } as ScalingEvent });
}

export class DecisionBuilder implements Decision<Effect> {
  readonly events: DomainEvent[] = [];
  /** Run once the events are committed. */
  readonly effects: Effect[] = [];
  readonly problems: string[] = [];
  readonly withheld: string[] = [];
  /** The resource limits that stood in the way, as the labels of skipped_scale_events_count. */
  readonly skipped: { direction: 'up' | 'down'; reason: string }[] = [];
  readonly sightings = new Map<string, Sighting>();
  wakeAt = Number.POSITIVE_INFINITY;
  /** When a Node next comes due for removal. */
  scanAt = Number.POSITIVE_INFINITY;
  readonly #now: number;
  readonly #observeOnly: boolean;
  readonly #resized = new Set<string>();

  constructor({ now, observeOnly }: { now: number; observeOnly: boolean }) {
    this.#now = now;
    this.#observeOnly = observeOnly;
  }

  record<Type extends ScalingEvent['$case']>($case: Type, value: Body<Type>): void {
    this.events.push(scalingEvent($case, value));
  }

  act(effect: Effect): void {
    if (!this.#observeOnly || HARMLESS_WHILE_OBSERVING.includes(effect.type)) this.effects.push(effect);
  }

  /** If the time is still to come, the next decision is made no later. */
  hasPassed(time: number): boolean {
    if (time > this.#now) this.wakeAt = Math.min(this.wakeAt, time);
    return time <= this.#now;
  }

  /** A set takes one order at a time, since each is for one generation. */
  hasOrderFor(set: MachineSet): boolean {
    return this.#resized.has(set.ref.uid);
  }

  hasOrders(): boolean {
    return this.#resized.size > 0;
  }

  grows(set: MachineSet): boolean {
    return scalingEventsIn(this.events).some(
      ({ $case, value }) =>
        $case === 'resizeOrdered' && value.machineSet?.uid === set.ref.uid && isScaleUp(value),
    );
  }

  grow(
    set: MachineSet,
    additions: Addition[],
    reason: ResizeReason,
    detail: string,
    workloads: string[] = [],
    rationale = '',
  ): void {
    const isPlain = additions.every(
      ({ instanceType, load }) => !instanceType && Object.keys(load).length === 0,
    );
    this.resize(set, additions.length, reason, detail, workloads, {
      additions: isPlain ? [] : additions,
      rationale,
    });
  }

  /** Grows the set by a number, or shrinks it by these Machines. */
  resize(
    set: MachineSet,
    by: number | ObjectRef[],
    reason: ResizeReason,
    detail: string,
    workloads: string[] = [],
    sizes: Pick<ResizeOrder, 'additions' | 'rationale'> = { additions: [], rationale: '' },
  ): void {
    const from = set.spec.replicas;
    const [to, victims] = typeof by === 'number' ? [from + by, []] : [from - by.length, by];
    const order = {
      machineSet: set.ref,
      generation: set.generation,
      from,
      to,
      victims,
      reason,
      detail,
      workloads,
      ...sizes,
    };
    this.#resized.add(set.ref.uid);
    if (this.#observeOnly) this.withheld.push(`resize ${describeOrder(order)}`);
    else this.record('resizeOrdered', order);
    this.act({ type: 'resize', order });
  }
}

export function scalingEventsIn(events: DomainEvent[]): ScalingEvent[] {
  return events.flatMap(({ $case, value }) => ($case === 'autoscaler' && value.kind) || []);
}
