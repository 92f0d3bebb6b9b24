import { type Account, type CloudError, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { accountKey, accountOf, accountRef } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { everyTick } from '../../../libs/runtime/ticks.js';
import { withCorrelation } from '../../../libs/service/logger.js';
import { groupBy } from '../../../libs/util/collections.js';
import { backoff } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import { mayGetNotice, onCloudNotices } from './decide.js';

/** A spot instance gets two minutes. */
const INTERRUPTIONS_EVERY_MS = 5000;
/** Events are scheduled days ahead. */
const RESYNCS_PER_READ_OF_EVENTS = 10;

/** Reads the clouds' notices, in each account that has a Machine which they could concern. */
export class NoticePoller {
  readonly #shell: Shell;
  /** By account key: the reads of interruptions that have failed in a row. */
  readonly #failing = new Map<string, { count: number; retryAt: number }>();

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  start(stopping: AbortSignal): void {
    const { clock, store } = this.#shell;
    const { resync } = store.world().policy;
    void everyTick(clock, Math.min(resync, INTERRUPTIONS_EVERY_MS), stopping, () => this.#poll(true));
    void everyTick(clock, resync * RESYNCS_PER_READ_OF_EVENTS, stopping, () => this.#poll(false));
  }

  #poll(interruptions: boolean): void {
    const { fleet, tasks, clock, newId } = this.#shell;
    const concerned = fleet.machines().filter((machine) => mayGetNotice(machine, interruptions));
    for (const [key, machines] of groupBy(concerned, (machine) => accountKey(accountOf(machine)))) {
      if (interruptions && clock.now() < (this.#failing.get(key)?.retryAt ?? 0)) continue;
      const task = interruptions ? 'interruptions' : 'scheduled-events';
      withCorrelation(newId(), () =>
        tasks.run(accountRef(key), task, () => this.#read(accountOf(machines[0]), machines, interruptions)),
      );
    }
  }

  /** A failed read leaves every notice as it is. The actuator has recorded the failure. */
  async #read(account: Account, machines: Machine[], interruptions: boolean): Promise<void> {
    const { cloud, store } = this.#shell;
    const result = await cloud.call(account, Purpose.WATCH, (actuator, scope) =>
      actuator.listNotices({ scope, interruptions }),
    );
    if (interruptions) this.#pace(accountKey(account), result.$case === 'error' ? result.value : undefined);
    if (result.$case === 'error') return;

    const byInstance = groupBy(result.value.items, ({ instanceId }) => instanceId);
    const eventsOf = (machine: Machine) => {
      const items = byInstance.get(machine.vm?.instance.id ?? '') ?? [];
      return onCloudNotices(
        machine,
        interruptions,
        items.flatMap(({ notice }) => notice ?? []),
      );
    };
    const changed = machines.filter((machine) => eventsOf(machine).length > 0);
    await Promise.all(changed.map(({ ref }) => store.changeMachine(ref, { reason: 'notice' }, eventsOf)));
  }

  #pace(key: string, error: CloudError | undefined): void {
    const { now, policy } = this.#shell.store.world();
    const count = this.#failing.get(key)?.count ?? 0;
    if (!error) this.#failing.delete(key);
    else {
      const delay = backoff(count, error, { ...policy, retryMax: Math.min(policy.retryMax, policy.resync) });
      this.#failing.set(key, { count: count + 1, retryAt: now + delay });
    }
  }
}
