// Evicts a move's pods wave by wave. While a wave's replacements are being scheduled, the Nodes that they are not
// meant for have a taint that outweighs the scheduler's other preferences.
import pLimit from 'p-limit';
import { nodePath, tolerate } from '../../../../../libs/kube/api.js';
import { listAll } from '../../../../../libs/kube/informer.js';
import type { KubeNode } from '../../../../../libs/kube/objects.js';
import { ownerOf } from '../../../../../libs/kube/pods.js';
import type { Pod } from '../../../../../libs/kube/scheduling.js';
import { shunPatch } from '../../../../../libs/kube/steering.js';
import type { Stranded } from '../../../../../libs/scheduler/move.js';
import type { Clock } from '../../../../../libs/util/clock.js';
import type { ClusterConnection } from '../../../cluster/connection.js';
import { evictAll, type Refusal } from '../evictions.js';
import type { LayoutReader } from '../layout.js';
import type { Route } from './route.js';
import { type Wave, Waves } from './waves.js';

/** For the scheduler to see the taints. */
const NOTICE_MS = 100;
const POLL_MS = 100;
/** For a replacement to be made and bound. */
const ARRIVAL_MS = 10_000;
/** Some controllers replace a pod only once it has ended. */
const ENDING_MS = 45_000;
const REPLACE_AT_ONCE = ['ReplicaSet', 'ReplicationController'];
/** No wave begins later, so that the taints do not expire under a pass and other drains get their turn. */
const PASS_MS = 30_000;
const PATCH_TRIES = 3;

export interface Steered {
  evicted: Pod[];
  refusals: Refusal[];
  /** A pod that was left where it is, since it has nowhere to go. */
  stranded?: Stranded;
}

/** Gives the pods that were told to go, and why the others were not. */
type Evict = (pods: Pod[]) => Promise<{ leaving: Pod[]; refusals: Refusal[] }>;

export class Steerer {
  readonly #cluster: ClusterConnection;
  readonly #layouts: LayoutReader;
  readonly #clock: Clock;
  /** One wave's taints would mislead another's pods. */
  readonly #inTurn = pLimit(1);

  constructor(cluster: ClusterConnection, layouts: LayoutReader, clock: Clock) {
    this.#cluster = cluster;
    this.#layouts = layouts;
    this.#clock = clock;
  }

  /** `isWanted` says whether the drain still goes on. */
  async evict(
    source: string,
    pods: Pod[],
    route: Route,
    evict: Evict,
    isWanted: () => boolean,
  ): Promise<Steered> {
    const refusals = await evictAll(this.#cluster.api, pods, () => ({ dryRun: true }));
    const steered: Steered = { evicted: [], refusals };
    let left = pods.filter((pod) => !refusals.some((each) => each.pod === pod));
    if (left.length === 0) return steered;

    await this.#inTurn(async () => {
      const waves = new Waves(source, await this.#layouts.read(), route);
      const shunned = new Set<string>();
      const endsAt = this.#clock.now() + PASS_MS;
      try {
        while (left[0] && this.#clock.now() < endsAt && isWanted()) {
          const wave = waves.next(left);
          if (!wave) {
            steered.stranded = { pod: left[0], returns: false };
            return;
          }
          await this.#shunRivals(wave, shunned);
          const before = await this.#podsOn(wave.destination);
          const { leaving, refusals } = await evict(wave.pods);
          steered.evicted.push(...leaving);
          steered.refusals.push(...refusals);
          left = left.filter((pod) => !wave.pods.includes(pod));
          if (!(await this.#awaitArrivals(leaving, wave.destination, before))) return;
          waves.arrived(leaving, wave.destination);
        }
      } finally {
        await Promise.all([...shunned].map((name) => this.#shun(name, false)));
      }
    });
    return steered;
  }

  async #shunRivals({ destination, rivals }: Wave, shunned: Set<string>): Promise<void> {
    const added = rivals.filter((name) => !shunned.has(name));
    for (const name of added) shunned.add(name);
    // The destination may have the taint from a pass that crashed, too.
    const changed = await Promise.all(
      [...added, destination].map((name) => this.#shun(name, name !== destination)),
    );
    shunned.delete(destination);
    if (changed.includes(true)) await this.#clock.sleep(NOTICE_MS);
  }

  /** True if the Node was changed. */
  async #shun(name: string, shunned: boolean): Promise<boolean> {
    for (let tries = 0; tries < PATCH_TRIES; tries++) {
      const node = await this.#cluster.reread(name);
      const body = node && shunPatch(node, shunned, this.#clock.now());
      if (!body) return false;
      const patched = await this.#cluster.api
        .request<KubeNode>('PATCH', nodePath(name), { body })
        .catch(tolerate(404, 409));
      if (!patched) continue;
      this.#cluster.take(patched);
      return true;
    }
    return false;
  }

  /** False if they did not all come, so that the cluster has to be read again. */
  async #awaitArrivals(evicted: Pod[], destination: string, before: Set<string>): Promise<boolean> {
    const isQuick = evicted.every((pod) => REPLACE_AT_ONCE.includes(ownerOf(pod)?.kind ?? ''));
    const endsAt = this.#clock.now() + (isQuick ? ARRIVAL_MS : ENDING_MS);
    for (let delay = POLL_MS; evicted.length > 0; delay *= 1.25) {
      await this.#clock.sleep(Math.round(delay));
      const arrivals = [...(await this.#podsOn(destination))].filter((uid) => !before.has(uid));
      if (arrivals.length >= evicted.length) break;
      if (this.#clock.now() >= endsAt) return false;
    }
    return true;
  }

  /** Their uids. */
  async #podsOn(node: string): Promise<Set<string>> {
    const { items } = await listAll<Pod>(this.#cluster.api, '/api/v1/pods', {
      fieldSelector: `spec.nodeName=${node}`,
    });
    return new Set(
      items.filter((pod) => ownerOf(pod)?.kind !== 'DaemonSet').map(({ metadata }) => metadata.uid),
    );
  }
}
