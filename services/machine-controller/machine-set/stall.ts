// What holds a rollout up, in words for its condition.
import { Step } from '../../../libs/gen/drover/v1/log.js';
import type { RolloutStalled } from '../../../libs/gen/drover/v1/rollout_log.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { describeError } from '../../../libs/model/common/failures.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly, resumedAt } from '../../../libs/model/fleet/mode.js';
import { drainIsHeld, terminationIsHeld } from '../../../libs/model/machine/hooks.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { type Rollout, setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { rolloutLimits } from '../../../libs/resources/set-options.js';
import type { World } from '../shell/decision.js';

const REMEDY = 'Revert or mend the template, or delete the Machine to try again';

/** A stall, or else when there may be one. */
interface Verdict {
  stall?: RolloutStalled;
  dueAt?: number;
}

/** `starting` are the up-to-date members that are not available. */
export function judgeNewMachines(
  starting: Machine[],
  set: MachineSet,
  rollout: Rollout,
  world: World,
): Verdict {
  const halt = (reason: string, { ref }: Machine, what: string): RolloutStalled => ({
    reason,
    message: `Machine ${ref.name} ${what}. ${REMEDY}`,
    machine: ref,
    halts: true,
  });
  const failed = starting.find((each) => each.failed);
  if (failed) return { stall: halt('MachineFailed', failed, `failed: ${failed.failed?.message}`) };

  const settling = (set.spec.minReadySeconds ?? 0) * 1000;
  const since = ({ createdAt, node }: Machine) =>
    Math.max(createdAt, rollout.since, (node?.readinessSince ?? 0) + (node?.ready ? settling : 0));
  const { late, dueAt } = firstLate(starting, since, set, world);
  return late
    ? { stall: halt('DeadlineExceeded', late, `missed the deadline: ${whyUnavailable(late, world.fleet)}`) }
    : { dueAt };
}

/** A slow deletion casts no doubt on the template, so the rollout goes on as far as its limits allow. */
export function judgeDeletions(leaving: Machine[], set: MachineSet, world: World): Verdict {
  const { late, dueAt } = firstLate(leaving, ({ deletion }) => deletion?.at ?? world.now, set, world);
  if (!late) return { dueAt };
  const message = `Machine ${late.ref.name} is still being deleted: ${whyNotGone(late)}`;
  return { stall: { reason: 'DeletionBlocked', message, machine: late.ref, halts: false } };
}

export function pause(message: string): RolloutStalled {
  return { reason: 'ClusterUnavailable', message, machine: undefined, halts: false };
}

/** Other words for the same trouble are not worth a commit. */
export function changeStall({ stall: before }: Rollout, stall: RolloutStalled | undefined): DomainEvent[] {
  if (before?.reason === stall?.reason && before?.machine?.uid === stall?.machine?.uid) return [];
  return [stall ? setEvent('rolloutStalled', stall) : setEvent('rolloutResumed', {})];
}

/** No deadline runs while the cluster is out of reach, the rollout is paused or Drover only observes: each starts again afterwards. */
function firstLate(machines: Machine[], since: (machine: Machine) => number, set: MachineSet, world: World) {
  const [first] = machines.toSorted((a, b) => since(a) - since(b));
  if (!first || isObserveOnly(world.fleet)) return {};
  const { deadlineMs } = rolloutLimits(set.annotations, set.spec.replicas);
  const dueAt =
    Math.max(
      since(first),
      world.fleet.cluster().reachedAt,
      resumedAt(world.fleet),
      set.rollout?.unpausedAt ?? 0,
    ) + deadlineMs;
  return dueAt > world.now ? { dueAt } : { late: first };
}

function whyUnavailable({ vm, node, failures, claim }: Machine, fleet: Fleet): string {
  if (node) return `its Node ${node.name} is ${node.exists ? 'not ready' : 'gone'}`;
  if (vm?.started && fleet.cluster().attached) return 'its VM has not joined the cluster';
  if (vm) return `its VM is ${vm.instance.state || 'not running'}`;
  const error = (fleet.launch(claim)?.lastFailure ?? failures[Step.LAUNCH])?.error;
  return error ? `it has no VM (${describeError(error)})` : 'it has no VM';
}

function whyNotGone(machine: Machine): string {
  if (!machine.drained && drainIsHeld(machine)) return 'a preDrain hook holds it';
  if (machine.drain) return machine.drain.message;
  if (terminationIsHeld(machine)) return 'a preTerminate hook holds it';
  const error = machine.failures[Step.TERMINATE]?.error;
  return error ? describeError(error) : 'see its conditions';
}
