import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { type CloudError, ErrorCause } from '../../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { isMissing, isReady, type Part } from '../../../../libs/model/network/part.js';
import {
  type Network,
  networkAccountOf,
  networkPhaseOf,
  planIsRejected,
} from '../../../../libs/model/network/state.js';
import { isCleared, needsPlan, stepsOf } from '../../../../libs/model/queries/network-steps.js';
import { NETWORK_FINALIZER, NetworkAnnotation } from '../../../../libs/resources/network.js';
import { oncePerObject } from '../../../../libs/scheduler/memo.js';
import { listOf } from '../../../../libs/util/text.js';
import { NOT_SHOWN, retriedErrorOf } from '../../../../libs/views/network.js';
import { describeBlock } from '../../../../libs/views/network-summary.js';
import { protectionPoints } from './holds.js';
import { type Explanation, explanation, heldByFinalizers, point, retrying, whileObserving } from './point.js';

const RETRY = `give the Network's annotation ${NetworkAnnotation.retry} a new value`;

export function explainNetwork(network: Network, fleet: Fleet): Explanation {
  const phase = networkPhaseOf(network);
  const state = `Network ${network.ref.name} is ${phase}`;
  const points = networkPoints(network);
  return phase === 'Ready' && points.length === 0
    ? explanation(
        `${state} and healthy: its ${network.parts.length} resources are in place.`,
        protectionPoints(network),
        true,
      )
    : explanation(`${state}.`, [...whileObserving(fleet), ...points, ...protectionPoints(network)], false);
}

/** Every Machine that waits for the Network asks. */
export const networkPoints = oncePerObject(pointsOf);

function pointsOf(network: Network): Point[] {
  const { blockedBy, planFailure, deletion, parts, finalizers } = network;
  if (deletion && !finalizers.includes(NETWORK_FINALIZER)) return heldByFinalizers(finalizers);
  if (blockedBy)
    return [
      point(`It waits: ${describeBlock(blockedBy)}.`, { advice: 'Delete those Machines, or their sets.' }),
    ];
  if (planFailure && !deletion) {
    if (!planIsRejected(network))
      return [retrying('Its resources cannot be planned yet.', planFailure, networkAccountOf(network))];
    const advice = `Mend the spec, or mend the cause and ${RETRY}.`;
    return [point('Its spec cannot be built.', { error: planFailure.error, advice })];
  }
  const troubles = parts.flatMap((part) => troubleOf(network, part) ?? []);
  if (troubles.length > 0) return troubles;
  return needsPlan(network) ? [point('It waits for its resources to be planned.')] : progressOf(network);
}

const nameOf = ({ plan }: Part) => `${plan.kind} ${plan.name}`;

function dueAt(network: Network, parts: Part[]): number {
  const times = parts.flatMap((part) => stepsOf(network, part)).map((step) => step.dueAt);
  return times.length > 0 ? Math.min(...times) : 0;
}

function troubleOf(network: Network, part: Part): Point | undefined {
  const failure = network.tearingDown ? undefined : part.failure;
  if (failure?.final) {
    const advice = `Mend the cause, then ${RETRY} and apply it.`;
    return point(`${nameOf(part)} has failed, and is not tried again.`, { error: failure.error, advice });
  }
  const retryAt = dueAt(network, [part]);
  if (isMissing(part) && !network.tearingDown) {
    const advice = 'Wait, since reads can lag. If it stays away, Drover makes it again where that is safe.';
    return point(`${nameOf(part)} was ready, and is missing.`, {
      error: NOT_SHOWN,
      nextAttemptAt: retryAt,
      advice,
    });
  }
  const error = retriedErrorOf(network, part);
  if (error) return retriedCall(network, part, { error, retryAt });
  if (!failure) return undefined;
  const advice = 'Wait for the replacement. If that fails too, mend what the error names.';
  return point(`${nameOf(part)} has failed, and is being replaced.`, {
    error: failure.error,
    nextAttemptAt: retryAt,
    advice,
  });
}

function retriedCall(network: Network, part: Part, failure: { error: CloudError; retryAt: number }): Point {
  const text = `${nameOf(part)} cannot be ${network.tearingDown ? 'deleted' : 'set up'} yet.`;
  const general = retrying(text, failure, networkAccountOf(network));
  const advice = 'Something still uses it. If that lasts, delete what others have put into the network.';
  return network.tearingDown && failure.error.diagnosis?.cause === ErrorCause.IN_USE
    ? { ...general, advice }
    : general;
}

function progressOf(network: Network): Point[] {
  const { tearingDown, parts } = network;
  const unfinished = parts.filter((part) => !(tearingDown ? isCleared(part) : isReady(part)));
  const active = unfinished.filter((part) => stepsOf(network, part).length > 0);
  if (active.length === 0) return [];
  const progress = `${parts.length - unfinished.length} of ${parts.length} resources are ${tearingDown ? 'gone' : 'ready'}`;
  const text = `${progress}, and it waits for ${listOf(active.map(nameOf))}.`;
  return [point(text, { nextAttemptAt: dueAt(network, active) })];
}
