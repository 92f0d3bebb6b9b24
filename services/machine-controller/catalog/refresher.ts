import { type Account, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { ListedOfferings, type OfferingPart } from '../../../libs/gen/drover/v1/offerings.js';
import { catalogRef, emptyCatalog } from '../../../libs/model/catalog/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { accountsInUse, catalogOf } from '../../../libs/model/queries/prices.js';
import { everyTick } from '../../../libs/runtime/ticks.js';
import { withCorrelation } from '../../../libs/service/logger.js';
import type { Shell } from '../shell/shell.js';
import { onListed, partsDue, retryDelay, unreadIn } from './decide.js';

const LOOK_EVERY_MS = 5000;
const READ_DEADLINE_MS = 300_000;

/** Never throws: with no answer, every part is unread. `fleet` may be a draft, whose endpoints then count. */
export async function listOfferings(
  { cloud, store }: Pick<Shell, 'cloud' | 'store'>,
  fleet: Fleet,
  account: Account,
  request: { parts: OfferingPart[]; instanceTypes: string[] },
  deadlineMs: number,
): Promise<ListedOfferings> {
  const infrastructure = fleet.infrastructure();
  const infrastructureJson = infrastructure ? JSON.stringify(infrastructure) : '';
  const result = await cloud.call(account, Purpose.OFFERINGS, (actuator, scope) =>
    actuator.listOfferings(
      { scope: { ...scope, infrastructureJson }, ...request, asOf: store.world().now },
      { deadlineMs },
    ),
  );
  if (result.$case === 'listed') return result.value;
  return ListedOfferings.create({ unread: request.parts.map((part) => ({ part, error: result.value })) });
}

/** Keeps the offerings of each account in use up to date. Nothing waits for it. */
export class CatalogRefresher {
  readonly #shell: Shell;
  /** By account key: the reads that have failed in a row, and the Infrastructure that they were made with. */
  readonly #failing = new Map<string, { count: number; retryAt: number; infrastructure: unknown }>();

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  start(stopping: AbortSignal): void {
    const { clock, store } = this.#shell;
    const { priceRefresh, resync } = store.world().policy;
    if (!priceRefresh) return;
    const period = Math.min(LOOK_EVERY_MS, resync, priceRefresh);
    void everyTick(clock, period, stopping, () => this.#poll(priceRefresh));
  }

  #poll(refreshMs: number): void {
    const { fleet, tasks, clock, newId } = this.#shell;
    const now = clock.now();
    for (const account of accountsInUse(fleet)) {
      const ref = catalogRef(account);
      const failing = this.#failing.get(ref.name);
      if (failing && failing.infrastructure === fleet.infrastructure() && now < failing.retryAt) continue;
      const parts = partsDue(catalogOf(fleet, account) ?? emptyCatalog(ref), now, refreshMs);
      if (parts.length > 0)
        withCorrelation(newId(), () => tasks.run(ref, 'offerings', () => this.#read(account, parts)));
    }
  }

  async #read(account: Account, parts: OfferingPart[]): Promise<void> {
    const { fleet, store } = this.#shell;
    const object = catalogRef(account);
    const infrastructure = fleet.infrastructure();
    const listed = await listOfferings(
      this.#shell,
      fleet,
      account,
      { parts, instanceTypes: [] },
      READ_DEADLINE_MS,
    );

    const { now, policy } = store.world();
    const count = this.#failing.get(object.name)?.count ?? 0;
    const delays = unreadIn(listed, account).flatMap(({ error }) =>
      error ? retryDelay(error, count, policy) : [],
    );
    if (delays.length === 0) this.#failing.delete(object.name);
    else
      this.#failing.set(object.name, {
        count: count + 1,
        retryAt: now + Math.min(...delays),
        infrastructure,
      });

    for (const events of onListed(catalogOf(fleet, account) ?? emptyCatalog(object), listed, account))
      await store.change(object, { reason: 'refresh' }, () => ({ object, events }));
  }
}
