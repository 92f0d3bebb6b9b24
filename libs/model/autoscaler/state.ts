// What the log holds of the autoscaler: its orders, timers, back-offs and reasons.

import {
  type AbsenceNoted,
  type AutoscalerEvent,
  type NodeAssessed,
  type NodeShapeLearned,
  NodeVerdict,
  type RemovalDue,
  type RemovalProgressed,
  RemovalStage,
  type RemovalStarted,
  type ScaleUpRefused,
  type SchedulerDisputed,
  type SetBackedOff,
  type SizeBackedOff,
} from '../../gen/drover/v1/autoscaler_log.js';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { type ResizeOrder, ResizeReason } from '../../gen/drover/v1/scaling.js';
import type { KubeObject } from '../../kube/objects.js';
import { required } from '../../util/errors.js';
import { withoutKeys } from '../../util/json.js';
import type { DomainEvent, FamilyEvent, Occasion } from '../common/events.js';
import {
  type Consolidation,
  NO_CONSOLIDATION,
  withAbandoned,
  withFinished,
  withMove,
  withProgress,
  withRemoved,
} from './moves.js';

export const AUTOSCALER = 'Autoscaler';
export const AUTOSCALER_REF: ObjectRef = {
  kind: AUTOSCALER,
  namespace: '',
  name: 'default',
  uid: 'autoscaler',
};

/** For how many workloads the log keeps a refusal. */
export const MAX_REFUSALS = 100;

export type ScalingEvent = FamilyEvent<AutoscalerEvent>;

export type Backoff = Omit<SetBackedOff, 'machineSet'> & { at: number };

export type Absence = Omit<AbsenceNoted, 'machineSet'> & { at: number };

export type SizeBackoff = Omit<SizeBackedOff, 'machineSet'> & { at: number };

export interface SetRecord {
  ref: ObjectRef;
  /** The last one. It is outstanding for as long as the set has its generation. */
  order?: ResizeOrder & { at: number };
  grownAt?: number;
  /** Higher for the set that was grown later, even within one commit. */
  growthRank?: number;
  backoff?: Backoff;
  shape?: Omit<NodeShapeLearned, 'machineSet'>;
  absence?: Absence;
  /** By chosen instance type. */
  shapes: Record<string, Omit<NodeShapeLearned, 'machineSet'>>;
  sizeBackoffs: Record<string, SizeBackoff>;
}

export interface Due extends RemovalDue {
  /** Unset for a removal that Drover 0.1.0 began, which no delay holds any more. */
  foundAt?: number;
  /** The serial of the grant under which pods may be evicted. */
  confirmed?: number;
}

export interface Verdict extends Omit<NodeAssessed, 'due'> {
  since: number;
  due?: Due;
}

export const isUnneeded = (known: Pick<Verdict, 'verdict'> | undefined) =>
  known?.verdict === NodeVerdict.UNNEEDED || known?.verdict === NodeVerdict.DUE;

/** `since` is when it entered its stage. */
export type Dispute = SchedulerDisputed & { since: number };

export interface Autoscaler extends Consolidation {
  ref: ObjectRef;
  /** By the set's uid. */
  sets: Record<string, SetRecord>;
  /** By `workloadOf`. */
  refusals: Record<string, { groups: ScaleUpRefused['groups']; since: number }>;
  /** By the Machine's uid. A needed Node has no entry. */
  verdicts: Record<string, Verdict>;
  /** By the pods' likeness. */
  disputes: Record<string, Dispute>;
  /** By `workloadOf`: the room that its pending pods wait for. */
  expectations: Record<string, string>;
  removedAt: number;
  removalFailedAt: number;
  problems: string[];
  withheld: string[];
}

export const UNTOUCHED: Autoscaler = {
  ...NO_CONSOLIDATION,
  ref: AUTOSCALER_REF,
  sets: {},
  refusals: {},
  verdicts: {},
  disputes: {},
  expectations: {},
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
    ref
      ? {
          sets: {
            ...state.sets,
            [ref.uid]: { shapes: {}, sizeBackoffs: {}, ...state.sets[ref.uid], ...change, ref },
          },
        }
      : {};
  const verdictOn = (ref: ObjectRef | undefined) => state.verdicts[ref?.uid ?? ''];
  const withVerdict = (ref: ObjectRef | undefined, verdict: Verdict | undefined) => ({
    verdicts: ref && verdict ? { ...state.verdicts, [ref.uid]: verdict } : without(state.verdicts, ref?.uid),
  });

  switch ($case) {
    case 'resizeOrdered':
      return withSet(value.machineSet, {
        order: { ...value, at: time },
        ...(isScaleUp(value) && { grownAt: time, growthRank: nextRank(state) }),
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
    case 'absenceNoted': {
      const { machineSet, ...absence } = value;
      return withSet(machineSet, { absence: { ...absence, at: time } });
    }
    case 'sizeShapeLearned': {
      const { machineSet, ...shape } = required(value.shape, 'shape');
      const others = ofTemplate(state.sets[machineSet?.uid ?? '']?.shapes, shape);
      return withSet(machineSet, { shapes: { ...others, [value.instanceType]: shape } });
    }
    case 'sizeBackedOff': {
      const { machineSet, ...backoff } = value;
      const others = ofTemplate(state.sets[machineSet?.uid ?? '']?.sizeBackoffs, backoff);
      return withSet(machineSet, {
        sizeBackoffs: { ...others, [value.instanceType]: { ...backoff, at: time } },
      });
    }
    case 'setForgotten':
      return { sets: without(state.sets, value.machineSet?.uid) };
    case 'scaleUpRefused':
      return { refusals: { ...state.refusals, [value.workload]: { groups: value.groups, since: time } } };
    case 'refusalEnded':
      return { refusals: without(state.refusals, value.workload) };
    case 'nodeAssessed': {
      const known = verdictOn(value.machine);
      const since = known && isUnneeded(known) && isUnneeded(value) ? known.since : time;
      const verdict = { ...value, since, due: value.due && { ...value.due, foundAt: time } };
      return withVerdict(value.machine, value.verdict === NodeVerdict.NEEDED ? undefined : verdict);
    }
    case 'removalStarted':
      return withVerdict(value.machine, verdictOfStarted(value, time));
    case 'removalConfirmed': {
      const known = verdictOn(value.machine);
      return known?.due
        ? withVerdict(value.machine, { ...known, due: { ...known.due, confirmed: value.serial } })
        : {};
    }
    case 'removalProgressed': {
      const known = verdictOn(value.machine);
      if (!known) return {};
      return {
        ...withVerdict(value.machine, verdictAtStage(known, value, time)),
        ...(value.failed && { removalFailedAt: time }),
      };
    }
    case 'removalEnded':
      return {
        ...withVerdict(value.machine, undefined),
        ...(value.removed && { removedAt: time, ...withRemoved(state, value.machine?.uid) }),
      };
    case 'schedulerDisputed': {
      const known = state.disputes[value.likeness];
      const since = known?.stage === value.stage ? known.since : time;
      return { disputes: { ...state.disputes, [value.likeness]: { ...value, since } } };
    }
    case 'disputeForgotten':
      return { disputes: without(state.disputes, value.likeness) };
    case 'roomExpected': {
      const others = without(state.expectations, value.workload);
      return { expectations: value.detail ? { ...others, [value.workload]: value.detail } : others };
    }
    case 'movePlanned':
      return {
        ...withMove(state, value, time),
        verdicts: withoutKeys(
          state.verdicts,
          value.remove.map(({ machine }) => machine?.uid ?? ''),
        ),
      };
    case 'moveProgressed':
      return withProgress(state, value, time);
    case 'moveFinished':
      return withFinished(state, value, time);
    case 'moveAbandoned':
      return withAbandoned(state, value.id, time);
    case 'consolidationRested':
      return { rest: { ...value, at: time } };
    case 'headroomAssessed':
      return {};
    case 'noticesChanged':
      return value;
  }
}

export function verdictOfStarted(
  { machine, node, kind, drains, detail }: RemovalStarted,
  since: number,
): Verdict {
  const due = { kind, drains, graceMs: 0, afterAbort: 0 };
  return { machine, node, verdict: NodeVerdict.DUE, detail, since, due };
}

export function verdictAtStage(
  known: Verdict,
  { stage, detail }: Pick<RemovalProgressed, 'stage' | 'detail'>,
  since: number,
): Verdict {
  if (stage !== RemovalStage.CALLED_OFF) return { ...known, since };
  return { ...known, verdict: NodeVerdict.CALLED_OFF, detail: detail || known.detail, since, due: undefined };
}

/** A move's replacements are no sign of more demand. */
export const isScaleUp = ({ from, to, reason }: ResizeOrder) =>
  to > from && reason !== ResizeReason.CONSOLIDATION;

/** What was learned under another template no longer counts. */
function ofTemplate<T extends { templateKey: string }>(
  record: Record<string, T> = {},
  { templateKey }: { templateKey: string },
) {
  return Object.fromEntries(Object.entries(record).filter(([, each]) => each.templateKey === templateKey));
}

function nextRank({ sets }: Autoscaler): number {
  return 1 + Math.max(0, ...Object.values(sets).map(({ growthRank = 0 }) => growthRank));
}

function without<T>(record: Record<string, T>, key = ''): Record<string, T> {
  const { [key]: _, ...rest } = record;
  return rest;
}
