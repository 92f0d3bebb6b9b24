import type { Sightings } from '../../../libs/gen/drover/v1/actuator.js';
import type { Account } from '../../../libs/gen/drover/v1/cloud.js';
import type { Stray } from '../../../libs/gen/drover/v1/oversight.js';
import { accountKey } from '../../../libs/model/machine/account.js';
import { straysRef } from '../../../libs/model/oversight/state.js';
import { Departures } from '../account/departures.js';
import type { Shell } from '../shell/shell.js';
import { onStrays, straysIn } from './decide.js';

/** Logs and records the strays that complete lists show. */
export class StrayRecorder {
  readonly departures = new Departures();
  readonly #shell: Shell;
  /** By account key. */
  readonly #latest = new Map<string, { readAt: number; ids: Set<string> }>();

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  /** The fleet must have caught up with the log since the list ended. */
  async listed(account: Account, seen: Sightings, readAt: number): Promise<Stray[]> {
    const { store, log } = this.#shell;
    const world = store.world();
    const key = accountKey(account);
    const strays = straysIn(seen, account, this.departures.recent(world), world);
    const latest = this.#latest.get(key);
    if (latest && latest.readAt > readAt) return strays;

    for (const { kind, id } of strays.filter(({ id, released }) => !released && !latest?.ids.has(id)))
      log.warn(
        { account: key, kind, id },
        "a resource has the cluster's tag but no Machine; leaving it alone",
      );
    this.#latest.set(key, { readAt, ids: new Set(strays.map(({ id }) => id)) });
    await this.#record(key, strays);
    return strays;
  }

  /** The account is no longer listed. */
  forget(key: string): Promise<unknown> {
    this.#latest.delete(key);
    return this.#record(key, []);
  }

  #record(key: string, strays: Stray[]): Promise<unknown> {
    const object = straysRef(key);
    return this.#shell.store.change(object, { reason: 'resync' }, ({ fleet }) => ({
      object,
      events: onStrays(key, strays, fleet),
    }));
  }
}
