import { type KubeApi, KubeError, type RequestExtras } from '../../../libs/kube/api.js';
import type { Process } from '../scheduler.js';
import { injected, type World } from '../world.js';
import type { Cluster } from './cluster.js';
import { answer, selects, targetOf } from './server.js';

export const CLUSTER_TIMEOUT_MS = 20_000;
/** The API server gives up a request that it has held for longer. */
const REQUEST_TIMEOUT_MS = 60_000;

/** One process's way to the Kubernetes API, over a network that fails. */
export function connect(world: World, cluster: Cluster, client: Process): KubeApi {
  let cutOffUntil = 0;
  const hangs = () => cluster.outage?.hangs || world.now < cutOffUntil;

  function exchange(what: string, serve: () => unknown) {
    return new Promise((resolve, reject) => {
      const answered = client.after(CLUSTER_TIMEOUT_MS, () =>
        reject(injected(new Error('no answer in time'))),
      );
      const attempt = () => {
        if (cluster.outage) throw injected(new Error('connect ECONNREFUSED'));
        if (world.strikes('API error', what))
          throw injected(new KubeError(500, { message: 'etcdserver: no leader' }));
        return serve();
      };
      const arrive = () => {
        if (hangs()) return;
        const outcome = settled(attempt);
        if (world.strikes('lost API reply', what)) return world.delays(CLUSTER_TIMEOUT_MS);
        client.after(world.latency(), () => {
          answered();
          if (outcome.error) reject(outcome.error);
          else resolve(outcome.value);
        });
      };
      if (!hangs() && world.strikes('cut off from the API', client.name))
        cutOffUntil = world.now + world.delays(world.random.between(5000, 120_000));
      if (world.strikes('late API request', what))
        world.straggle(arrive, world.delays(world.random.between(100, REQUEST_TIMEOUT_MS)));
      else world.scheduler.after(world.latency(), arrive);
    });
  }

  /** Ends early if the watch is aborted, or with a change for which `wakes` holds. */
  function pause(ms: number, signal: AbortSignal, wakes?: (change) => boolean) {
    return new Promise<void>((resolve) => {
      const end = (delayMs: number) => {
        cancel();
        signal.removeEventListener('abort', aborted);
        cluster.store.listeners.delete(listener);
        client.after(delayMs, resolve);
      };
      const aborted = () => end(0);
      const listener = (change) => wakes(change) && end(world.latency());
      const cancel = world.scheduler.after(ms, aborted);
      signal.addEventListener('abort', aborted);
      if (wakes) cluster.store.listeners.add(listener);
    });
  }

  return {
    request(method: string, path: string, { query, body }: RequestExtras = {}) {
      if (!client.alive) return new Promise(() => {});
      const sent = { query, body: body && JSON.parse(JSON.stringify(body)) };
      const what = `${method} ${path}`;
      const reply = exchange(what, () => answer(world, cluster.store, method, path, sent));
      if (method !== 'GET') {
        world.note(`${client.name} sends ${what} ${JSON.stringify(body?.spec) ?? ''}`);
        cluster.onSend(method, path, sent.body);
        world.endanger(client);
      }
      return reply;
    },

    async *watch(path, query, signal) {
      const { store } = cluster;
      const { namespace, resource } = targetOf(path);
      const wanted = selects(namespace, query.fieldSelector);
      await exchange(`watch ${path}`, () => {});
      const endsAt = world.now + Number(query.timeoutSeconds) * 1000;
      let position = Number(query.resourceVersion);
      for (;;) {
        signal.throwIfAborted();
        if (hangs() || world.strikes('silent watch', `${client.name} ${resource}`)) {
          await pause(world.delays(endsAt - world.now + 30_000), signal);
          throw new Error('the watch was cut off');
        }
        if (cluster.outage || world.strikes('broken watch', `${client.name} ${resource}`))
          throw new Error('the watch was cut off');

        const changes = store.changesAfter(position, resource);
        position = store.revision;
        if (changes.length > 0 && world.strikes('lagging watch', `${client.name} ${resource}`))
          await pause(world.delays(world.random.between(100, 40_000)), signal);
        for (const { type, object } of changes) if (wanted(object)) yield { type, object };
        signal.throwIfAborted();
        if (world.now >= endsAt) break;
        if (position === store.revision)
          await pause(
            endsAt - world.now,
            signal,
            (each) => each.resource === resource || each.type === 'OUTAGE',
          );
      }
      yield { type: 'BOOKMARK', object: { metadata: { resourceVersion: String(position) } } };
    },
  };
}

function settled(work: () => unknown) {
  try {
    return { value: work() };
  } catch (error) {
    // Anything else is a fault of the model, which Drover would take for one of the network.
    if (error instanceof TypeError) throw error;
    return { error };
  }
}
