// Keeps the log's verdicts in step with a scan's.

import { type NodeAssessed, NodeVerdict } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { isUnneeded, type Verdict } from '../../../libs/model/autoscaler/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { moveRemoving } from '../../../libs/model/queries/moves.js';
import { autoscalerGrantOf, dueOf, isCurrent } from '../../../libs/model/queries/scale-down.js';
import { type DecisionBuilder, MAX_PER_DECISION } from '../decision.js';
import type { ClusterState } from '../state/cluster-state.js';

const NAMING: NodeVerdict[] = [NodeVerdict.BLOCKED_BY_POD, NodeVerdict.HEADROOM, NodeVerdict.NO_MOVE];

/** A verdict that is not among these is withdrawn. Timers stop first, since one left running could cost a Node. */
export function recordVerdicts(
  verdicts: NodeAssessed[],
  { recorded, fleet }: ClusterState,
  decision: DecisionBuilder,
): void {
  const given = new Set(verdicts.map(({ machine }) => machine?.uid));
  const withdrawn = Object.entries(recorded.verdicts)
    .filter(([uid, verdict]) => !given.has(uid) && !isUnderWay(verdict, fleet))
    .map(([, { machine, node }]) => ({ machine, node, verdict: NodeVerdict.NEEDED, detail: '' }));
  const known = ({ machine }: NodeAssessed) => recorded.verdicts[machine?.uid ?? ''];
  const stopsTimer = (each: NodeAssessed) =>
    Number(isUnneeded(known(each)) || known(each)?.verdict === NodeVerdict.REPLACEABLE);
  const changed = [...withdrawn, ...verdicts]
    .filter((each) => isNews(each, known(each), fleet))
    .sort((a, b) => stopsTimer(b) - stopsTimer(a));
  for (const each of changed.slice(0, MAX_PER_DECISION)) decision.record('nodeAssessed', each);
  if (changed.length > MAX_PER_DECISION) decision.scanAt = 0;
}

function isNews({ verdict, detail, due }: NodeAssessed, known: Verdict | undefined, fleet: Fleet): boolean {
  if (verdict !== (known?.verdict ?? NodeVerdict.NEEDED)) return true;
  // The user acts on the pod, budget or Headroom that it names.
  if (NAMING.includes(verdict)) return detail !== known?.detail;
  if (!due || known?.due?.foundAt === undefined) return false;
  return due.kind !== known.due.kind || due.drains !== known.due.drains || !isCurrent(known.due, fleet);
}

/** Its verdict is for `followRemovals` or its move to change, and no scan's. */
export function isUnderWay({ machine: ref, due }: Verdict, fleet: Fleet): boolean {
  const machine = ref && fleet.machine(ref);
  if (!machine || machine.deletion) return due !== undefined;
  if (moveRemoving(machine.ref, fleet)) return true;
  return autoscalerGrantOf(machine, fleet) !== undefined || (due !== undefined && !dueOf(machine, fleet));
}
