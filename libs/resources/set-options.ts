// Drover's own options for a MachineSet and its Machines, which users give as annotations.
import { parseDuration } from '../schema/duration.js';

export const SetOption = {
  strategy: 'drover.dev/rollout-strategy',
  maxSurge: 'drover.dev/rollout-max-surge',
  maxUnavailable: 'drover.dev/rollout-max-unavailable',
  deadline: 'drover.dev/rollout-deadline',
  /** In a template: a new value makes every Machine outdated. */
  revision: 'drover.dev/rollout-revision',
  paused: 'drover.dev/rollout-paused',
  followImage: 'drover.dev/follow-image',
  maxAge: 'drover.dev/max-age',
  instanceTypes: 'drover.dev/instance-types',
  /** Drover puts this on a Machine whose size was chosen for it. */
  chosenType: 'drover.dev/chosen-instance-type',
  /** Acts on the write that carries it, and is not stored. */
  takeOver: 'drover.dev/take-over',
  release: 'drover.dev/release',
  /** `drover adopt` and `drover hand-back` keep a `Move` here. */
  move: 'drover.dev/move-state',
  /** On a Machine, it wins over its set's. */
  drainTimeout: 'drover.dev/drain-timeout',
  /** Drover puts this on a Machine that was being deleted when it was exported. */
  wasDeleting: 'drover.dev/was-deleting',
  /** On the Machine of `drover doctor --launch`: it is deleted this long after its creation. */
  trial: 'drover.dev/trial',
} as const;

/** A `copy` is for an observe-only Drover. It turns into an `idle-copy` once Drover acts. */
export const MOVES = ['in', 'out', 'copy', 'idle-copy'] as const;
export type Move = (typeof MOVES)[number];

export const ROLLING_UPDATE = 'RollingUpdate';
export const DEFAULT_MAX_SURGE = '1';
export const DEFAULT_MAX_UNAVAILABLE = '0';
const DEFAULT_DEADLINE_MS = 20 * 60_000;

interface RolloutLimits {
  surge: number;
  unavailable: number;
  deadlineMs: number;
}

type Annotations = Record<string, string>;

export function rollsOut(annotations: Annotations): boolean {
  return annotations[SetOption.strategy] === ROLLING_UPDATE;
}

export function isPaused(annotations: Annotations): boolean {
  return rollsOut(annotations) && annotations[SetOption.paused] === 'true';
}

export function followsImage(annotations: Annotations): boolean {
  return rollsOut(annotations) && annotations[SetOption.followImage] === 'true';
}

export function maxAgeOf(annotations: Annotations): number | undefined {
  return parseDuration(annotations[SetOption.maxAge] ?? '') || undefined;
}

export function asksForRelease(annotations: Annotations): boolean {
  return annotations[SetOption.release] === 'true';
}

export function moveOf(annotations: Annotations = {}): Move | undefined {
  return MOVES.find((move) => move === annotations[SetOption.move]);
}

/** Such a set holds still. A `copy` does not, so that its Drover can tell what it would do. */
export function isMoving(annotations: Annotations): boolean {
  return (moveOf(annotations) ?? 'copy') !== 'copy';
}

export function trialLengthOf(annotations: Annotations): number | undefined {
  return parseDuration(annotations[SetOption.trial] ?? '');
}

export function drainTimeoutOf(annotations: Annotations): number | undefined {
  return parseDuration(annotations[SetOption.drainTimeout] ?? '') || undefined;
}

/** As for a Deployment: the surge rounds up, the other limit down, and they are never both 0. */
export function rolloutLimits(annotations: Annotations, replicas: number): RolloutLimits {
  const amount = (text: string, round: (share: number) => number) =>
    text.endsWith('%') ? round((replicas * Number.parseInt(text, 10)) / 100) : Number(text);
  const surge = replicas && amount(annotations[SetOption.maxSurge] ?? DEFAULT_MAX_SURGE, Math.ceil);
  const unavailable = amount(annotations[SetOption.maxUnavailable] ?? DEFAULT_MAX_UNAVAILABLE, Math.floor);
  return {
    surge,
    unavailable: Math.min(surge === 0 ? Math.max(unavailable, 1) : unavailable, replicas),
    deadlineMs: Math.ceil(parseDuration(annotations[SetOption.deadline] ?? '') ?? DEFAULT_DEADLINE_MS),
  };
}
