import { CloudError } from '../gen/drover/v1/cloud.js';
import { ResourceState } from '../gen/drover/v1/network_actuator.js';
import { describeError } from '../model/common/failures.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { chosenOf, isInDoubt, isMissing, isReady, ownCopies, type Part } from '../model/network/part.js';
import { type Network, networkPhaseOf } from '../model/network/state.js';
import { isCleared, stepsOf } from '../model/queries/network-steps.js';
import { condition, headerOf, unlessEmpty } from './metadata.js';
import { describeBlock } from './network-summary.js';

export function networkView(fleet: Fleet, network: Network) {
  const phase = networkPhaseOf(network);
  const message = messageOf(network);
  const detail = phase === 'Ready' ? {} : { reason: phase, message };
  return {
    ...headerOf(network, fleet.sequenceOf(network.ref)),
    spec: network.spec,
    status: {
      accountId: network.accountId,
      conditions: [condition('Ready', phase === 'Ready' ? 'True' : 'False', network.phaseChangedAt, detail)],
      message,
      phase,
      resources: unlessEmpty(network.parts.map((part) => partView(network, part))),
    },
  };
}

/** The error of a call for this part that will be tried again. */
export function retriedErrorOf(network: Network, part: Part): CloudError | undefined {
  const deleting = ownCopies(part).find(({ deleteFailure }) => deleteFailure)?.deleteFailure;
  const looks = part.lookFailure && stepsOf(network, part).some(({ type }) => type === 'look');
  const creating = network.deletion || part.chosenId ? undefined : part.createFailure;
  return (deleting ?? (looks ? part.lookFailure : creating))?.error ?? failedDeletionOf(part);
}

/** Why a delete that the cloud had accepted has failed. What had failed before shows that failure still. */
function failedDeletionOf(part: Part): CloudError | undefined {
  return part.failure
    ? undefined
    : ownCopies(part).find(({ id, ending }) => ending && id === part.chosenId)?.failure;
}

/** For a resource that was ready, until reads have missed it for long enough. */
export const NOT_SHOWN = CloudError.create({
  code: 'ResourceMissing',
  message: 'reads no longer show it; it may have been deleted by hand',
});

function errorOf(network: Network, part: Part): CloudError | undefined {
  if (isMissing(part) && !network.tearingDown) return NOT_SHOWN;
  const failed = network.tearingDown ? undefined : part.failure;
  return failed?.final ? failed.error : (retriedErrorOf(network, part) ?? failed?.error);
}

function partView(network: Network, part: Part) {
  const error = errorOf(network, part);
  const surplus = ownCopies(part).filter(({ id }) => id !== part.chosenId);
  return {
    kind: part.plan.kind,
    name: part.plan.name,
    id: part.chosenId,
    state: network.tearingDown ? stateInTeardown(part) : stateOf(part),
    reason: error?.code,
    message: error && describeError({ ...error, code: '' }),
    borrowed: chosenOf(part)?.borrowed || undefined,
    replacements: part.replacements || undefined,
    surplusIds: unlessEmpty(surplus.map(({ id }) => id)),
  };
}

function stateOf(part: Part): string {
  if (isReady(part)) return isMissing(part) ? 'Missing' : 'Ready';
  if (part.failure?.final) return 'Failed';
  if (part.chosenId) return 'Pending';
  if (part.failure) return 'Replacing';
  return part.attempts > 0 ? 'Creating' : 'Waiting';
}

function stateInTeardown(part: Part): string {
  if (!isCleared(part)) return 'Deleting';
  return chosenOf(part)?.borrowed ? 'Kept' : 'Deleted';
}

/** The one thing that a user most needs to know. */
function messageOf(network: Network): string | undefined {
  const { blockedBy, planFailure, deletion, parts } = network;
  if (blockedBy) return describeBlock(blockedBy);
  if (planFailure && !deletion) return describeError(planFailure.error);
  const troubles = [...parts]
    .sort((a, b) => gravityOf(b) - gravityOf(a))
    .flatMap((part) => {
      const error = errorOf(network, part);
      return error ? `${part.plan.kind} ${part.plan.name}: ${describeError(error)}` : [];
    });
  if (troubles.length > 1) return `${troubles[0]} (and ${troubles.length - 1} more)`;
  return troubles[0] ?? (network.tearingDown ? describeSearch(parts) : undefined);
}

const gravityOf = ({ failure }: Part) => (failure ? 1 + Number(failure.final) : 0);

function describeSearch(parts: Part[]): string | undefined {
  const isGone = ({ copies }: Part) => copies.every(({ state }) => state === ResourceState.GONE);
  const plan = parts.find((part) => isInDoubt(part) && isGone(part))?.plan;
  return plan && `${plan.kind} ${plan.name}: watching for what an unanswered create may have made`;
}
