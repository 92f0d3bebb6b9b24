import { type ExplainResponse, Point } from '../../../../libs/gen/drover/v1/advice.js';
import type { Account, CloudError } from '../../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { reasonToObserve } from '../../observe-only/mode.js';
import { remedyFor } from '../../shell/remedies.js';

export type Explanation = ExplainResponse;

/** A sentence may end in a quoted message that has a full stop of its own. */
export const tidy = (sentence: string) => sentence.replace(/\.\.$/, '.');

export const point = (text: string, rest: Partial<Point> = {}): Point =>
  Point.create({ text: tidy(text), ...rest });

/** A step that the cloud has refused, and that is tried again. */
export function retrying(text: string, failure: { error: CloudError; retryAt: number }, account: Account) {
  const { error, retryAt: nextAttemptAt } = failure;
  return point(text, { error, nextAttemptAt, advice: remedyFor(error, account) });
}

export function explanation(summary: string, points: Point[], healthy = points.length === 0): Explanation {
  return { summary, healthy, points, removal: [] };
}

export function about(subject: string, points: Point[]): Point[] {
  return points.map((each) => ({ ...each, about: each.about || subject }));
}

export function whileObserving(fleet: Fleet): Point[] {
  const reason = reasonToObserve(fleet);
  if (!reason) return [];
  const advice = 'See `drover withheld` for all that is held back, then let Drover act.';
  return [point(`Drover changes nothing while it only observes: ${reason}.`, { advice })];
}

export function heldByFinalizers(finalizers: string[]): Point[] {
  if (finalizers.length === 0) return [];
  const advice = 'Have their owners finish, or apply the object without them.';
  return [point(`It waits for finalizers: ${finalizers.join(', ')}.`, { advice })];
}
