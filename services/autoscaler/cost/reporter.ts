// Answers the controller's question for `drover cost`. It writes nothing, to the log or the cluster.

import type { KubeApi } from '../../../libs/kube/api.js';
import { obtain } from '../../../libs/scheduler/memo.js';
import { type Clock, type MonotonicClock, sleepOn } from '../../../libs/util/clock.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { ClusterAnswer, CostQuestion } from '../../../libs/views/cost.js';
import { type ClusterWatch, watchCluster } from '../cluster/watch.js';
import { doubtOf } from '../decide.js';
import type { Solver } from '../solver/problem.js';
import type { ClusterSnapshot, World } from '../world.js';
import { answerOf } from './answer.js';

const LIST_WITHIN_MS = 45_000;
const LOOK_EVERY_MS = 50;
/** A cluster's pods take much memory, so a watch that serves only this ends when nobody asks. */
const KEEP_WATCHING_MS = 10 * 60_000;
const SLOW_MS = 2000;
/** A slow answer is given again for this many times as long as it took, so that askers cannot hold scale-ups back. */
const REUSE_FACTOR = 3;

interface ReporterPorts {
  kube: KubeApi | undefined;
  projection: { catchUp(): Promise<void> };
  world(): World;
  /** Whether the autoscaler has a watch of its own. */
  isWatching(): boolean;
  solve: Solver;
  clock: Clock;
  timers: MonotonicClock;
  stop: AbortSignal;
}

export class CostReporter {
  readonly #ports: ReporterPorts;
  #own: { watch: ClusterWatch; end: AbortController; cancelEnd?(): void; failure?: string } | undefined;
  /** By question: those that are being worked out, or are fresh enough to give again. */
  readonly #answers = new Map<string, Promise<ClusterAnswer>>();

  constructor(ports: ReporterPorts) {
    this.#ports = ports;
    ports.stop.addEventListener('abort', () => this.#endWatch());
  }

  async answer(question: CostQuestion): Promise<ClusterAnswer> {
    const { kube, projection } = this.#ports;
    if (!kube) return { clusterUnknown: 'the autoscaler has no kubeconfig' };
    try {
      await projection.catchUp();
      const cluster = await this.#view(kube);
      const world = { ...this.#ports.world(), cluster };
      const doubt = doubtOf(world);
      if (doubt) return { clusterUnknown: doubt };
      if (!cluster)
        return { clusterUnknown: this.#own?.failure ?? "the autoscaler cannot list the cluster's pods" };

      return await this.#workOut(question, world, cluster);
    } catch (error) {
      return { clusterUnknown: `the autoscaler failed: ${messageOf(error)}` };
    }
  }

  #workOut(question: CostQuestion, world: World, cluster: ClusterSnapshot): Promise<ClusterAnswer> {
    const { timers, solve } = this.#ports;
    const [key, began] = [JSON.stringify(question), timers.now()];
    return obtain(this.#answers, key, () =>
      answerOf(question, world, cluster, solve).finally(() => {
        const tookMs = timers.now() - began;
        if (tookMs < SLOW_MS) this.#answers.delete(key);
        else timers.after(tookMs * REUSE_FACTOR, () => this.#answers.delete(key));
      }),
    );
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
