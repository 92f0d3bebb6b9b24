// How far each Machine of a set has come.

import { BackoffCause } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { type CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import type { Node } from '../../../libs/kube/scheduling.js';
import { describeError } from '../../../libs/model/common/failures.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import { describeWait } from '../../../libs/model/machine/network-wait.js';
import { type Machine, startingSince } from '../../../libs/model/machine/state.js';
import { MINUTE } from '../options.js';
import { hasStopped, isPoweredOff, type NodeState } from './nodes.js';

/** No Node could register while the cluster's API was down. */
const GRACE_AFTER_OUTAGE_MS = 5 * MINUTE;
const NEWS_MS = 30 * MINUTE;

export type MemberState = NodeState | 'launching' | 'unfilled' | 'unregistered' | 'longUnregistered';

interface Trouble {
  code: string;
  message: string;
  at: number;
  /** Set if another size might do better. */
  cause?: BackoffCause;
}

export interface Member {
  machine: Machine;
  node?: Node;
  state: MemberState;
  /** With `unfilled` and `longUnregistered`, and for a Node that has not finished starting in time. */
  trouble?: Trouble;
  /** While it is on its way: when it will have taken too long. */
  deadline?: number;
}

const TIMEOUT = 'timeout';

export function memberWithoutNode(
  machine: Machine,
  provisionTime: number,
  fleet: Fleet,
  now: number,
): Member {
  const { vm, node: link, failed, ref } = machine;
  const refusal = vm ? undefined : refusalOf(machine, fleet);
  if (refusal) return { machine, state: 'unfilled', trouble: refusal };
  if (machine.networkWait?.phase === 'Failed') {
    const trouble = { code: 'NetworkFailed', message: describeWait(machine.networkWait), at: now };
    return { machine, state: 'unfilled', trouble };
  }
  if (failed && !link)
    return {
      machine,
      state: 'unfilled',
      trouble: {
        code: 'ProvisioningFailed',
        message: failed.message,
        at: failed.at,
        cause: BackoffCause.FAILURE,
      },
    };
  // Until the controller has confirmed that the Node is gone, the watch may only be behind.
  if (link?.exists) return { machine, state: 'unregistered' };

  const since = link?.readinessSince ?? startingSince(machine);
  if (since === undefined) return { machine, state: 'launching' };
  const afterOutage = fleet.cluster().reachedAt + Math.min(provisionTime, GRACE_AFTER_OUTAGE_MS);
  const deadline = Math.max(Math.max(since, resumedAt(fleet)) + provisionTime, afterOutage);
  if (now < deadline) return { machine, state: vm ? 'unregistered' : 'launching', deadline };
  const message = `Machine ${ref.name} had no ${vm ? 'Node' : 'instance'} after maxNodeProvisionTime`;
  return {
    machine,
    state: vm ? 'longUnregistered' : 'unfilled',
    trouble: { code: TIMEOUT, message, at: deadline },
  };
}

/** A Node that registers and never gets ready is a failed scale-up too. An old one that breaks is not. */
export function memberWithNode(
  member: Member,
  unfinished: boolean,
  provisionTime: number,
  now: number,
): Member {
  const { vm, node: link, ref } = member.machine;
  if (!vm || vm.takenOver || member.state === 'ready' || (link?.wasEverReady && !unfinished)) return member;
  const deadline = vm.acquiredAt + provisionTime;
  if (now < deadline) return { ...member, deadline };
  const message = `the Node of Machine ${ref.name} had not finished starting after maxNodeProvisionTime`;
  return now - deadline < NEWS_MS ? { ...member, trouble: { code: TIMEOUT, message, at: deadline } } : member;
}

/** Its Node has come and gone, so it says nothing of the set's next Machine, and no pod should wait for it. */
export const hasLostItsNode = ({ machine }: Member) => machine.node?.exists === false;

/** Its Node has not registered yet, and pods may wait for it. */
export const isComing = (member: Member) =>
  (member.state === 'launching' || member.state === 'unregistered') &&
  !hasLostItsNode(member) &&
  !hasStopped(member.machine);

/** It hints that the set's next Node would be no use either. A VM that was stopped does not. */
export function isTroubled({ machine, node, state }: Member): boolean {
  if (node) return state === 'unready' && !isPoweredOff(node, machine);
  return state === 'longUnregistered' && !hasStopped(machine);
}

/** The launch knows first, and it stays open after an unclear attempt. */
function refusalOf(machine: Machine, fleet: Fleet): Trouble | undefined {
  const failure = [fleet.launch(machine.claim)?.lastFailure, machine.failures[Step.LAUNCH]].find(
    (each) => each && isShortage(each.error),
  );
  if (!failure) return undefined;
  const { error, at } = failure;
  const cause = error.errorClass === ErrorClass.QUOTA ? BackoffCause.QUOTA : BackoffCause.SHORTAGE;
  return { code: error.code, message: describeError(error), at, cause };
}

const isShortage = ({ errorClass }: CloudError) =>
  errorClass === ErrorClass.CAPACITY || errorClass === ErrorClass.QUOTA;
