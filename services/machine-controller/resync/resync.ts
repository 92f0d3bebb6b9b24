import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { Sightings } from '../../../libs/gen/drover/v1/actuator.js';
import { type Account, type CloudError, type Instance, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import type { ObjectFinding } from '../../../libs/gen/drover/v1/oversight.js';
import { event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { accountsWithStrays, isObserveOnly } from '../../../libs/model/fleet/mode.js';
import { frozenPartOf, type Launch, launchRef } from '../../../libs/model/launch/state.js';
import { accountRef } from '../../../libs/model/machine/account.js';
import { lookDueAt } from '../../../libs/model/queries/next-step.js';
import { withCorrelation } from '../../../libs/service/logger.js';
import { chunks, groupBy } from '../../../libs/util/collections.js';
import { messageOf } from '../../../libs/util/errors.js';
import { type Listing, listingsDue, onList } from '../account/listings.js';
import { classify, maySweepPartsOf } from '../launch/sweep.js';
import { type Observer, sightingsByMachine } from '../machine/observer.js';
import { Claims } from '../rivals/claims.js';
import type { Rivals } from '../rivals/rivals.js';
import { finding } from '../shell/finding.js';
import type { Shell } from '../shell/shell.js';
import type { StrayRecorder } from '../strays/recorder.js';

/** Lists each account, tells the Machines what it saw, and ends surplus instances. */
export class Resync {
  readonly #shell: Shell;
  readonly #observer: Observer;
  readonly #strays: StrayRecorder;
  readonly #rivals: Rivals | undefined;
  /** By account key: what the sweep would have done after the last list, had Drover not been observe-only. */
  readonly #withheld = new Map<string, ObjectFinding[]>();

  constructor(shell: Shell, observer: Observer, strays: StrayRecorder, rivals?: Rivals) {
    this.#rivals = rivals;
    this.#strays = strays;
    this.#shell = shell;
    this.#observer = observer;
  }

  run(): void {
    const { store, tasks, fleet, newId } = this.#shell;
    const world = store.world();
    const listings = listingsDue(world, this.#strays.departures.recent(world));
    const remembered = [...fleet.failingAccounts(), ...accountsWithStrays(fleet), ...this.#withheld.keys()];
    for (const key of new Set([...listings.keys(), ...remembered])) {
      const listing = listings.get(key);
      withCorrelation(newId(), () =>
        tasks.run(accountRef(key), 'list', () => (listing ? this.#list(key, listing) : this.#forget(key))),
      );
    }
  }

  withheld(): ObjectFinding[] {
    return [...this.#withheld.values()].flat();
  }

  async #forget(key: string): Promise<void> {
    this.#withheld.delete(key);
    await this.#record(key, undefined);
    await this.#strays.forget(key);
  }

  async #list(key: string, { account, clusterIds, machines }: Listing): Promise<void> {
    const { cloud, clock, fleet, store } = this.#shell;
    const readAt = clock.now();
    let tryDescribe = false;
    const result = await cloud.call(account, Purpose.RESYNC, async (actuator, scope) => {
      const response = await actuator.list({ scope, clusterIds: [...clusterIds] });
      tryDescribe = response.tryDescribe;
      return response;
    });
    await this.#record(key, result.$case === 'error' ? result.value : undefined);
    if (result.$case === 'error') {
      // One whose own look is waiting keeps its time (P2).
      const idle = machines.filter((each) => lookDueAt(fleet.machine(each.ref) ?? each) === 0);
      return tryDescribe ? this.#observer.listById(account, idle) : undefined;
    }

    const sightingOf = sightingsByMachine(result.value.sightings);
    // In turns, so that a large account neither keeps commands waiting nor has all its work in memory at once.
    for (const [turn, batch] of chunks(machines, MAX_OBJECTS_PER_MESSAGE).entries()) {
      if (turn > 0) await clock.sleep(1);
      const current = batch.flatMap(({ ref }) => fleet.machine(ref) ?? []);
      await Promise.all(current.map((each) => this.#observer.listed(each, sightingOf(each), readAt)));
    }

    // Another replica may have just given one of these instances to a Machine.
    await store.catchUp();
    await this.#strays.listed(account, result.value, readAt);
    const { surplus, littered } = await this.#toSweep(result.value);
    if (isObserveOnly(fleet)) {
      this.#withheld.set(key, describeSweep(surplus, littered));
      return;
    }
    for (const batch of chunks(surplus, MAX_OBJECTS_PER_MESSAGE)) await this.#sweep(account, batch);
    for (const launch of littered) this.#clear(account, launch);
  }

  /** Leaves out what a Machine in the cluster's own API holds, and everything while that cannot be known. */
  async #toSweep(listed: Sightings): Promise<Sweep> {
    const { fleet, log } = this.#shell;
    const unless = (claims = new Claims()) => sweepOf(listed, claims, fleet);
    const all = unless();
    if (!this.#rivals || all.surplus.length + all.littered.length === 0) return all;
    return this.#rivals.read().then(unless, (err: unknown) => {
      log.warn({ err }, `nothing is swept for now: ${messageOf(err)}`);
      return { surplus: [], littered: [] };
    });
  }

  /** What is not finished here is still left over at the next list. */
  #clear(account: Account, launch: Launch): void {
    const { tasks, cloud } = this.#shell;
    tasks.run(launch.ref, 'clear', () =>
      cloud.call(account, Purpose.SWEEP, (actuator, scope) =>
        actuator.clear({ scope, ...frozenPartOf(launch) }),
      ),
    );
  }

  #record(key: string, error: CloudError | undefined): Promise<unknown> {
    const object = accountRef(key);
    return this.#shell.store.change(object, { reason: 'resync' }, ({ fleet }) => ({
      object,
      events: onList(key, error, fleet),
    }));
  }

  /** What fails here is still surplus at the next list. */
  async #sweep(account: Account, surplus: Instance[]): Promise<void> {
    const items = surplus.map((recorded) => ({ instance: { instanceId: recorded.id, recorded } }));
    const reply = await this.#shell.cloud.call(account, Purpose.SWEEP, async (actuator, scope) => ({
      result: await actuator.terminate({ scope, items }),
    }));
    const ended = surplus.filter(
      ({ id }) => 'results' in reply && reply.results[id]?.result?.$case === 'accepted',
    );
    for (const [launchId, instances] of groupBy(ended, (instance) => instance.launchId)) {
      const events = [event('surplusTerminated', { instanceIds: instances.map(({ id }) => id) })];
      await this.#shell.store.change(launchRef(launchId), { reason: 'sweep' }, () => ({ events }));
    }
  }
}

interface Sweep {
  surplus: Instance[];
  littered: Launch[];
}

function sweepOf({ sightings, leftoverLaunchIds }: Sightings, claims: Claims, fleet: Fleet): Sweep {
  return {
    surplus: sightings.flatMap(({ instance, name = '' }) =>
      instance && classify(instance, fleet) === 'surplus' && !claims.holderOf(instance.providerId, name)
        ? instance
        : [],
    ),
    littered: leftoverLaunchIds
      .flatMap((id) => fleet.launch(id) ?? [])
      .filter((launch) => maySweepPartsOf(launch, fleet))
      .filter(({ members, slots }) =>
        members.every(({ name }, slot) => !claims.holderOf(slots[slot]?.providerId ?? '', name)),
      ),
  };
}

function describeSweep(surplus: Instance[], littered: Launch[]): ObjectFinding[] {
  return [
    ...surplus.map(({ id, launchId }) =>
      finding(
        'sweep',
        { kind: 'Instance', namespace: '', name: id },
        `Terminate this surplus of launch ${launchId}`,
      ),
    ),
    ...littered.map(({ ref }) => finding('sweep', ref, 'Remove what it left')),
  ];
}
