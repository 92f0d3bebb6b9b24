import { type ExplainResponse, Point, Severity } from '../../../../libs/gen/drover/v1/advice.js';
import type { Account, CloudError } from '../../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { modeOf } from '../../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { reasonToObserve } from '../../observe-only/mode.js';
import { remedyFor } from '../../shell/remedies.js';

export type Explanation = ExplainResponse;

/** The cause of the point that observe-only mode adds. */
export const OBSERVING = 'Observing';
/** How long a healthy system may take to show something new, and to boot a VM or ready a Node. */
export const [LAG_MS, BOOT_MS] = [60_000, 300_000];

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
  const text = `Drover changes nothing while it only observes: ${reason}.`;
  const isChosen = !fleet.losses.report && modeOf(fleet).restore?.confirmed !== false;
  return [
    point(text, { advice, cause: OBSERVING, severity: isChosen ? Severity.WARNING : Severity.CRITICAL }),
  ];
}

export function heldByFinalizers(finalizers: string[]): Point[] {
  if (finalizers.length === 0) return [];
  const advice = 'Have their owners finish, or apply the object without them.';
  return [point(`It waits for finalizers: ${finalizers.join(', ')}.`, { advice })];
}

/** The text without the names and times that differ between Machines. */
export function generalized(text: string, machine?: Machine): string {
  const own = [machine?.vm?.instance.id, machine?.node?.name].flatMap((name) => name || []);
  return own.reduce((rest, name) => rest.replaceAll(name, ''), text).replace(/\d{4}-\S+Z/g, '');
}
