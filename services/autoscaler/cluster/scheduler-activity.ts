// What the watch of the pods shows of the scheduler's work.
import { scheduledCondition } from '../../../libs/kube/pods.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { isUnschedulable } from '../state/pods.js';
import type { SchedulerNews } from '../world.js';

export class SchedulerActivity {
  readonly #refused = new Set<string>();
  #activeAt = 0;

  note(before: Pod | undefined, after: Pod | undefined, now: number): void {
    if (!after) return;
    const [was, is] = [before, after].map((pod) => pod && isUnschedulable(pod) && scheduledCondition(pod));
    const refused = is && (!was || was.message !== is.message);
    if (refused) this.#refused.add(after.metadata.uid);
    if (refused || (before && !before.spec.nodeName && after.spec.nodeName)) this.#activeAt = now;
  }

  news(): SchedulerNews {
    return { activeAt: this.#activeAt, refused: new Set(this.#refused) };
  }

  /** A decision has taken these in. */
  dismiss({ refused }: SchedulerNews): void {
    for (const uid of refused) this.#refused.delete(uid);
  }
}
