// What a Machine's Node says of a VM that the cloud does not show (P7).

import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { conditionOf, type KubeNode, reportsIn } from '../../../libs/kube/objects.js';
import { isGoneByAbsence } from '../../../libs/model/machine/absence.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { World } from '../shell/decision.js';
import { candidateNodes } from './link.js';

/** When the API is back, kubelets need this long to report again. */
const GRACE_AFTER_OUTAGE_MS = 60_000;
const ENDING: Lifecycle[] = [Lifecycle.TERMINATING, Lifecycle.GONE];

/** Only `silent` lets absence count as the VM's end. */
export type Testimony = { type: 'live'; node: string } | { type: 'unknown' } | { type: 'silent' };

export function testimonyOn(machine: Machine, world: World): Testimony {
  const { cluster, fleet, policy, now } = world;
  if (!cluster.attached) return { type: machine.node?.ready ? 'unknown' : 'silent' };
  // Even a Machine that is not linked may have joined unseen.
  if (!cluster.fresh) return { type: 'unknown' };
  const nodes = candidateNodes(machine, world);
  const live = nodes.find(reportsIn);
  if (live) return { type: 'live', node: live.metadata.name };

  const { outage, reachedAt } = fleet.cluster();
  const grace = Math.min(GRACE_AFTER_OUTAGE_MS, policy.missingTimeout);
  const justReached = nodes.length > 0 && reachedAt <= now && now < reachedAt + grace;
  const tooSoon = outage || justReached || nodes.some((node) => mayOnlyPause(node, machine, world));
  return { type: tooSoon ? 'unknown' : 'silent' };
}

export function mayStillRun(machine: Machine, world: World): boolean {
  return testimonyOn(machine, world).type !== 'silent';
}

/** The log has its VM as gone by absence alone, which its Node does not bear out. */
export function isInDoubt(machine: Machine, world: World): boolean {
  return isGoneByAbsence(machine) && mayStillRun(machine, world);
}

/** Whether "not found" may complete its termination. A Node outlives a VM that the cloud is known to be ending. */
export function mayEndByAbsence(machine: Machine, world: World): boolean {
  const ending =
    machine.vm !== undefined && ENDING.includes(machine.vm.instance.lifecycle) && !isGoneByAbsence(machine);
  return ending || !mayStillRun(machine, world);
}

/** A Node that has outlived its VM's absence must be silent for as long again, so that a reboot loses no VM. */
function mayOnlyPause(node: KubeNode, { vm }: Machine, { policy, now }: World): boolean {
  const silentSince = Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '');
  const outlived = vm?.missing ? silentSince - vm.missing.since : 0;
  return outlived > 0 && Math.abs(now - silentSince) < Math.min(outlived, policy.missingTimeout);
}
