// Answers the controller's question for `drover cost`. It writes nothing, to the log or the cluster.
import type { KubeApi } from '../../../libs/kube/api.js';
import { type Clock, type MonotonicClock, sleepOn } from '../../../libs/util/clock.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { ClusterAnswer, CostQuestion } from '../../../libs/views/cost.js';
import { type ClusterWatch, watchCluster } from '../cluster/watch.js';
import { doubtOf } from '../decide.js';
import type { ClusterSnapshot, World } from '../world.js';
import { answerOf } from './answer.js';

const LIST_WITHIN_MS = 45_000;
const LOOK_EVERY_MS = 50;
/** A cluster's pods take much memory, so a watch that serves only this ends when nobody asks. */
const KEEP_WATCHING_MS = 10 * 60_000;
/** An answer is given again for this many times as long as it took, so that askers cannot hold scale-ups back. */
const REUSE_FACTOR = 5;

interface ReporterPorts {
  kube: KubeApi | undefined;
  projection: { catchUp(): Promise<void> };
  world(): World;
  /** Whether the autoscaler has a watch of its own. */
  isWatching(): boolean;
  clock: Clock;
  timers: MonotonicClock;
  stop: AbortSignal;
}

export class CostReporter {
  readonly #ports: ReporterPorts;
  #own: { watch: ClusterWatch; end: AbortController; cancelEnd?(): void; failure?: string } | undefined;
  #last: { key: string; answer: ClusterAnswer; until: number } | undefined;

  constructor(ports: ReporterPorts) {
    this.#ports = ports;
    ports.stop.addEventListener('abort', () => this.#endWatch());
  }

  async answer(question: CostQuestion): Promise<ClusterAnswer> {
    const { kube, projection, timers } = this.#ports;
    if (!kube) return { clusterUnknown: 'the autoscaler has no kubeconfig' };
    try {
      await projection.catchUp();
      const cluster = await this.#view(kube);
      const world = { ...this.#ports.world(), cluster };
      const doubt = doubtOf(world);
      if (doubt) return { clusterUnknown: doubt };
      if (!cluster)
        return { clusterUnknown: this.#own?.failure ?? "the autoscaler cannot list the cluster's pods" };

      const [key, began] = [JSON.stringify(question), timers.now()];
      if (this.#last?.key === key && began < this.#last.until) return this.#last.answer;
      const answer = await answerOf(question, world, cluster);
      this.#last = { key, answer, until: timers.now() + (timers.now() - began) * REUSE_FACTOR };
      return answer;
    } catch (error) {
      return { clusterUnknown: `the autoscaler failed: ${messageOf(error)}` };
    }
  }

  async #view(kube: KubeApi): Promise<ClusterSnapshot | undefined> {
    const { isWatching, world, timers, stop } = this.#ports;
    if (isWatching()) this.#endWatch();
    else this.#keepWatching(kube);
    const look = () => (this.#own ? this.#own.watch.snapshot(new Map()) : world().cluster);
    const limit = timers.now() + LIST_WITHIN_MS;
    for (;;) {
      const cluster = look();
      if (cluster || this.#own?.failure || doubtOf(world()) || stop.aborted || timers.now() > limit)
        return cluster;
      await sleepOn(timers, LOOK_EVERY_MS);
    }
  }

  #keepWatching(kube: KubeApi): void {
    const { clock, timers } = this.#ports;
    if (this.#own?.failure && !this.#own.watch.snapshot(new Map())) this.#endWatch();
    if (!this.#own) {
      const end = new AbortController();
      const failed = (path: string, error: unknown) => {
        if (this.#own?.end === end)
          this.#own.failure = `the autoscaler cannot watch ${path}: ${messageOf(error)}`;
      };
      const listener = { podChanged() {}, changed() {}, failed };
      this.#own = { end, watch: watchCluster(kube, listener, () => clock.now(), end.signal, timers) };
    }
    this.#own.cancelEnd?.();
    this.#own.cancelEnd = timers.after(KEEP_WATCHING_MS, () => this.#endWatch());
  }

  #endWatch(): void {
    this.#own?.cancelEnd?.();
    this.#own?.end.abort();
    this.#own = undefined;
  }
}
