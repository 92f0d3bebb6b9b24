// What the log holds of the autoscaler: its orders, timers, back-offs and reasons.
import {
  type AutoscalerEvent,
  type NodeAssessed,
  type NodeShapeLearned,
  NodeVerdict,
  RemovalStage,
  type RemovalStarted,
  type ScaleUpRefused,
  type SetBackedOff,
} from '../../gen/drover/v1/autoscaler_log.js';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { ResizeOrder } from '../../gen/drover/v1/scaling.js';
import type { KubeObject } from '../../kube/objects.js';
import type { DomainEvent, FamilyEvent, Occasion } from '../common/events.js';

export const AUTOSCALER = 'Autoscaler';
export const AUTOSCALER_REF: ObjectRef = {
  kind: AUTOSCALER,
  namespace: '',
  name: 'default',
  uid: 'autoscaler',
};

export type ScalingEvent = FamilyEvent<AutoscalerEvent>;

export type Backoff = Omit<SetBackedOff, 'machineSet'> & { at: number };

export interface SetRecord {
  ref: ObjectRef;
  /** The last one. It is outstanding for as long as the set has its generation. */
  order?: ResizeOrder & { at: number };
  grownAt?: number;
  /** Higher for the set that was grown later, even within one commit. */
  growthRank?: number;
  backoff?: Backoff;
  shape?: Omit<NodeShapeLearned, 'machineSet'>;
}

export interface Removal extends Omit<RemovalStarted, 'machine'> {
  machine: ObjectRef;
  stage: RemovalStage;
  stageSince: number;
}

export interface Autoscaler {
  ref: ObjectRef;
  /** By the set's uid. */
  sets: Record<string, SetRecord>;
  /** By `workloadOf`. */
  refusals: Record<string, { groups: ScaleUpRefused['groups']; since: number }>;
  /** By the Machine's uid, as is `removals`. A needed Node has no entry. */
  verdicts: Record<string, NodeAssessed & { since: number }>;
  removals: Record<string, Removal>;
  removedAt: number;
  removalFailedAt: number;
  problems: string[];
  withheld: string[];
}

export const UNTOUCHED: Autoscaler = {
  ref: AUTOSCALER_REF,
  sets: {},
  refusals: {},
  verdicts: {},
  removals: {},
  removedAt: 0,
  removalFailedAt: 0,
  problems: [],
  withheld: [],
};

/** Pods come and go, so a refusal is filed under their controller. */
export function workloadOf({ metadata }: KubeObject): string {
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  return `${metadata.namespace}/${owner?.kind ?? 'Pod'}/${owner?.name ?? metadata.name}`;
}

export function evolveAutoscaler(
  before: Autoscaler | undefined,
  event: DomainEvent,
  { time }: Occasion,
): Autoscaler {
  const state = before ?? UNTOUCHED;
  return event.$case === 'autoscaler' && event.value.kind
    ? { ...state, ...changeOf(state, event.value.kind, time) }
    : state;
}

function changeOf(state: Autoscaler, { $case, value }: ScalingEvent, time: number): Partial<Autoscaler> {
  const withSet = (ref: ObjectRef | undefined, change: Partial<SetRecord>) =>
    ref ? { sets: { ...state.sets, [ref.uid]: { ...state.sets[ref.uid], ...change, ref } } } : {};

  switch ($case) {
    case 'resizeOrdered':
      return withSet(value.machineSet, {
        order: { ...value, at: time },
        ...(value.to > value.from && { grownAt: time, growthRank: nextRank(state) }),
      });
    case 'orderDropped':
      return withSet(value.machineSet, { order: undefined });
    case 'setBackedOff': {
      const { machineSet, ...backoff } = value;
      return withSet(machineSet, { backoff: { ...backoff, at: time } });
    }
    case 'nodeShapeLearned': {
      const { machineSet, ...shape } = value;
      return withSet(machineSet, { shape });
    }
    case 'setForgotten':
      return { sets: without(state.sets, value.machineSet?.uid) };
    case 'scaleUpRefused':
      return { refusals: { ...state.refusals, [value.workload]: { groups: value.groups, since: time } } };
    case 'refusalEnded':
      return { refusals: without(state.refusals, value.workload) };
    case 'nodeAssessed': {
      const uid = value.machine?.uid ?? '';
      return {
        verdicts:
          value.verdict === NodeVerdict.NEEDED
            ? without(state.verdicts, uid)
            : { ...state.verdicts, [uid]: { ...value, since: time } },
      };
    }
    case 'removalStarted': {
      const { machine } = value;
      if (!machine) return {};
      const removal = { ...value, machine, stage: RemovalStage.CORDONING, stageSince: time };
      return {
        removals: { ...state.removals, [machine.uid]: removal },
        verdicts: without(state.verdicts, machine.uid),
      };
    }
    case 'removalProgressed': {
      const removal = state.removals[value.machine?.uid ?? ''];
      if (!removal) return {};
      const next = {
        ...removal,
        stage: value.stage,
        stageSince: time,
        detail: value.detail || removal.detail,
      };
      return {
        removals: { ...state.removals, [removal.machine.uid]: next },
        ...(value.failed && { removalFailedAt: time }),
      };
    }
    case 'removalEnded':
      return {
        removals: without(state.removals, value.machine?.uid),
        ...(value.removed && { removedAt: time }),
      };
    case 'noticesChanged':
      return value;
  }
}

function nextRank({ sets }: Autoscaler): number {
  return 1 + Math.max(0, ...Object.values(sets).map(({ growthRank = 0 }) => growthRank));
}

function without<T>(record: Record<string, T>, key = ''): Record<string, T> {
  const { [key]: _, ...rest } = record;
  return rest;
}
