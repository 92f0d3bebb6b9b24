import type { KindName } from '../../resources/kinds.js';
import { UserError } from '../../util/errors.js';
import { accountKind } from '../account/kind.js';
import { autoscalerKind, machineAutoscalerKind } from '../autoscaler/kind.js';
import { budgetKind } from '../budget/kind.js';
import { catalogKind } from '../catalog/kind.js';
import { clusterKind } from '../cluster/kind.js';
import { type Kind, plainKind } from '../common/kind.js';
import { headroomKind } from '../headroom/kind.js';
import { healthCheckKind } from '../health-check/kind.js';
import { launchKind } from '../launch/kind.js';
import { machineKind } from '../machine/kind.js';
import { machineSetKind } from '../machine-set/kind.js';
import { networkKind } from '../network/kind.js';
import { logKind, oversightKind } from '../oversight/kind.js';
import { removalsKind } from '../removal/kind.js';

const SERVED = {
  Machine: machineKind,
  MachineSet: machineSetKind,
  MachineHealthCheck: healthCheckKind,
  MachineAutoscaler: machineAutoscalerKind,
  ClusterAutoscaler: plainKind(),
  Infrastructure: plainKind(),
  Network: networkKind,
  MachineDisruptionBudget: budgetKind,
  Headroom: headroomKind,
  PriceList: plainKind(),
} satisfies Record<KindName, unknown>;

/** By the kind in a subject's name, which the log stores. */
const SUBJECTS = {
  ...SERVED,
  Launch: launchKind,
  Removals: removalsKind,
  Account: accountKind,
  Catalog: catalogKind,
  Cluster: clusterKind,
  Autoscaler: autoscalerKind,
  Oversight: oversightKind,
  Log: logKind,
};

export type SubjectKind = keyof typeof SUBJECTS;
export const SUBJECT_KINDS = Object.keys(SUBJECTS);
export type StateOf<Name extends SubjectKind> = ReturnType<(typeof SUBJECTS)[Name]['evolve']>;

/** What lives on one subject. */
export type Aggregate = {
  [Name in SubjectKind]: { type: (typeof SUBJECTS)[Name]['type']; state: StateOf<Name> };
}[SubjectKind];

export function kindOf({ kind }: { kind: string }): Kind<Aggregate['type'], Aggregate['state']> {
  if (Object.hasOwn(SUBJECTS, kind)) return SUBJECTS[kind as SubjectKind];
  throw new UserError(`the log has a ${kind}, which was written by a newer Drover; upgrade to read it`);
}

/** A layer's table: one function for each kind, or null where the layer has nothing to do with it. */
export type ByKind<Result, Context = void, Names extends SubjectKind = SubjectKind> = {
  [Name in Names]: ((state: StateOf<Name>, context: Context) => Result) | null;
};

/** Undefined for a kind that has no function in the table. */
export function byKind<Result, Context>(
  table: Partial<ByKind<Result, Context>>,
  { state }: Aggregate,
  context: Context,
): Result | undefined {
  return table[state.ref.kind as SubjectKind]?.(state as never, context);
}

export function kindsIn(table: ByKind<unknown, never>): string[] {
  return Object.entries(table).flatMap(([kind, row]) => (row ? kind : []));
}
