// When a deleting Machine's Node is drained.

import { DrainCause } from '../../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../../libs/model/common/events.js';
import { drainIsHeld, isExcludedFromDrain } from '../../../../libs/model/machine/hooks.js';
import { isGone, type Machine } from '../../../../libs/model/machine/state.js';
import { describeHold } from '../../../../libs/model/queries/holds.js';
import { type Decision, together, whenDue } from '../../../../libs/runtime/decision.js';
import { listOf } from '../../../../libs/util/text.js';
import type { NodeEffect } from '../../node/decide.js';
import { candidateNodes } from '../../node/link.js';
import type { World } from '../../shell/decision.js';
import { holdOnDeletion, mayLeaveService, mustWaitItsTurn } from '../turns.js';
import { finishAtTimeout, onDrainError, waitFor, wantsDrain } from './progress.js';
import { drainDeadline } from './terms.js';

/** For a deleting Machine that holds an instance and has not been drained. */
export function decideDrain(machine: Machine, world: World): Decision<NodeEffect> {
  const { cluster, fleet, now } = world;
  const { node, vm, drain } = machine;
  if (drainIsHeld(machine)) return {};
  const wait = (cause: DrainCause, message: string) => waitFor(machine, cause, message, world);
  const hold = holdOnDeletion(machine, fleet);
  if (hold) return wait(DrainCause.HELD, `The Machine stays in service: ${describeHold(hold)}`);
  const inTurn = (decision: Decision<NodeEffect>) => {
    if (mustWaitItsTurn(machine, fleet))
      return wait(DrainCause.CONTROL_PLANE_TURN, 'Another control plane Node is cordoned or being removed');
    return mayLeaveService(machine, world) ? decision : {};
  };
  if (isExcludedFromDrain(machine) || (!node?.exists && (!cluster.attached || (vm && isGone(vm)))))
    return inTurn({ events: [event('drainFinished', { message: 'Node drain skipped' })] });
  const deadline = drainDeadline(machine, world);
  if (now >= deadline) return inTurn({ events: finishAtTimeout(machine, world) });

  // Another replica may reach the cluster. To wipe the time of its next pass would set off that pass at once.
  const inTime = (decision: Decision<NodeEffect>) =>
    together(
      whenDue(drain?.retryAt ?? 0, now, decision),
      Number.isFinite(deadline) ? { wakeAt: deadline } : {},
    );
  // Even a Machine that is not linked may have joined, and taken pods, unseen.
  if (!cluster.attached)
    return inTime(wait(DrainCause.NO_CLUSTER, 'No cluster is attached, so the Node cannot be drained'));
  if (!cluster.fresh)
    return fleet.cluster().outage
      ? inTime(wait(DrainCause.OUTAGE, 'The Kubernetes API cannot be reached'))
      : {};
  return inTurn(inTime({ effects: ['drain'] }));
}

/** A consistent list of Nodes has just shown none that is linked to the Machine. */
export function onNoNode(machine: Machine, world: World): DomainEvent[] {
  if (!machine.deletion || !wantsDrain(machine, world.fleet) || !world.cluster.fresh) return [];
  const names = candidateNodes(machine, world).map(({ metadata }) => metadata.name);
  if (names.length === 0)
    return [
      event('drainFinished', { message: machine.node ? 'The Node no longer exists' : 'Node drain skipped' }),
    ];
  if (names.length === 1) return [];
  return onDrainError(
    machine,
    DrainCause.SEVERAL_NODES,
    `Several Nodes match the Machine: ${listOf(names)}`,
    world,
  );
}
