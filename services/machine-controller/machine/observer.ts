import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { DescribeResponse, InstanceRef, Sighting } from '../../../libs/gen/drover/v1/actuator.js';
import { type Account, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { standsForAbsence } from '../../../libs/model/machine/absence.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { lookDueAt } from '../../../libs/model/queries/next-step.js';
import { canonicalProviderId } from '../../../libs/providers/provider-id.js';
import { Batcher } from '../../../libs/runtime/batcher.js';
import { chunks } from '../../../libs/util/collections.js';
import { isNamesake } from '../launch/sweep.js';
import type { Witness } from '../node/witness.js';
import type { Shell } from '../shell/shell.js';
import type { Configurer } from './configurer.js';
import { isBelieved, onListed, onLook } from './observation.js';

interface Item {
  machine: Machine;
  dueAt(current: Machine): number;
  seen(sighting: Sighting): void;
}

/** Reads instances by id, in batches, and feeds every read to the Machines. */
export class Observer {
  readonly #shell: Shell;
  readonly #configurer: Configurer;
  readonly #witness: Witness;
  readonly #batcher: Batcher<Item>;

  constructor(shell: Shell, configurer: Configurer, witness: Witness) {
    this.#witness = witness;
    this.#shell = shell;
    this.#configurer = configurer;
    this.#batcher = new Batcher(shell.clock, {
      maxSize: MAX_OBJECTS_PER_MESSAGE,
      flush: (items) => this.#flush(items),
    });
  }

  look(machine: Machine): void {
    this.#shell.tasks.run(machine.ref, 'look', async () => {
      const sighting = await this.read(machine);
      if (sighting) this.#configure(machine, sighting);
    });
  }

  /** Tries a failed configuration again, on a fresh read. */
  reconfigure(machine: Machine): void {
    this.#shell.tasks.run(machine.ref, 'configure', async () => {
      const sighting = await this.read(machine, (current) =>
        Math.max(lookDueAt(current), current.failures[Step.CONFIGURE]?.retryAt ?? 0),
      );
      if (sighting) await this.#configurer.configure(machine.ref, sighting, purposeOf(machine));
    });
  }

  /** Takes what the periodic list showed of the Machine's instance, which may be nothing. */
  async listed(machine: Machine, sighting: Sighting | undefined, readAt: number): Promise<void> {
    const instance = sighting?.instance;
    if (!machine.vm || isGone(machine.vm)) return;
    if (!sighting || !instance || isNamesake(instance, machine.vm.instance)) {
      // A list goes by tags, which can be taken off. Only a read by id can miss an instance.
      if (lookDueAt(machine) === 0) this.look(machine);
      return;
    }
    await this.#shell.store.changeMachine(machine.ref, { reason: 'resync' }, (current, world) =>
      holdSame(current, machine) ? onListed(current, instance, readAt, world) : [],
    );
    this.#configure(machine, sighting);
  }

  /** Stands in for a list that one zone's trouble has failed. What cannot be read is left as it is. */
  async listById(account: Account, machines: Machine[]): Promise<void> {
    const { cloud, clock, fleet } = this.#shell;
    for (const batch of chunks(machines, MAX_OBJECTS_PER_MESSAGE)) {
      const readAt = clock.now();
      const { sightingOf, errorOf } = outcomesOf(
        await cloud.call(account, Purpose.UPDATE, (actuator, scope) =>
          actuator.describe({ scope, instances: batch.map(instanceRefOf) }),
        ),
      );
      const read = batch.filter((each) => !errorOf(each)).flatMap(({ ref }) => fleet.machine(ref) ?? []);
      await Promise.all(read.map((each) => this.listed(each, sightingOf(each), readAt)));
    }
  }

  #configure(machine: Machine, sighting: Sighting): void {
    this.#shell.tasks.run(machine.ref, 'configure', () =>
      this.#configurer.configure(machine.ref, sighting, purposeOf(machine)),
    );
  }

  /** Reads the instance by id, and records what that shows. Gives nothing if the read is no longer due. */
  async read(machine: Machine, dueAt = lookDueAt): Promise<Sighting | undefined> {
    let found: Sighting | undefined;
    const seen = (sighting: Sighting) => {
      found = sighting;
    };
    await this.#batcher.add(`${purposeOf(machine)} ${accountKey(accountOf(machine))}`, {
      machine,
      dueAt,
      seen,
    });
    return found;
  }

  async #flush(queued: [Item, ...Item[]]): Promise<void> {
    const { cloud, store, clock, fleet } = this.#shell;
    const [{ machine: first }] = queued;
    // While these waited for their turn, another replica may have set a delay (P2).
    const items = queued.filter(({ machine, dueAt }) => {
      const current = fleet.machine(machine.ref);
      return current && dueAt(current) <= clock.now();
    });
    if (items.length === 0) return;
    const instances = items.map(({ machine }) => instanceRefOf(machine));
    const readAt = clock.now();
    const result = await cloud.call(accountOf(first), purposeOf(first), (actuator, scope) =>
      actuator.describe({ scope, instances }),
    );
    const { sightingOf, errorOf } = outcomesOf(result);
    const unseen = items
      .map(({ machine }) => fleet.machine(machine.ref) ?? machine)
      .filter((machine) => {
        const instance = sightingOf(machine)?.instance;
        return !errorOf(machine) && (!instance || standsForAbsence(instance, machine));
      });
    const heard = await this.#witness.hear(unseen);

    await Promise.all(
      items.map(({ machine, seen }) => {
        const sighting = sightingOf(machine);
        const latest = fleet.machine(machine.ref) ?? machine;
        if (sighting && isBelieved(sighting.instance, latest, heard(store.world()))) seen(sighting);
        return store.changeMachine(machine.ref, { reason: 'look' }, (current, world) =>
          holdSame(current, machine)
            ? onLook(current, { instance: sighting?.instance, error: errorOf(machine) }, readAt, heard(world))
            : [],
        );
      }),
    );
  }
}

/** A read of an instance that has been discarded since says nothing of the next. */
const holdSame = (a: Machine, b: Machine) => a.discards?.count === b.discards?.count;

export function instanceRefOf({ ref, vm }: Machine): InstanceRef {
  const pastLag = vm !== undefined && (vm.seen || isGone(vm));
  return { machine: ref, instanceId: vm?.instance.id ?? '', recorded: vm?.instance, pastLag };
}

/** By canonical id (P4): a Machine that was taken over has the user's spelling. */
export function sightingsByMachine(sightings: Sighting[]): (machine: Machine) => Sighting | undefined {
  const byId = new Map(sightings.map((each) => [canonicalProviderId(each.instance?.providerId ?? ''), each]));
  return ({ vm }) => vm && byId.get(canonicalProviderId(vm.instance.providerId));
}

/** A Machine with neither a sighting nor an error was not found. */
export function outcomesOf(result: NonNullable<DescribeResponse['result']>) {
  const errorOf = ({ vm }: Machine) => {
    if (result.$case === 'error') return result.value;
    return result.$case === 'partial' ? result.value.errors[vm?.instance.id ?? ''] : undefined;
  };
  return { errorOf, sightingOf: sightingsByMachine(result.$case === 'error' ? [] : result.value.sightings) };
}

/** Until a launched instance has started, a call for it is still on the way to a VM (P1). */
function purposeOf({ deletion, vm }: Machine): Purpose {
  if (deletion) return Purpose.DELETE;
  return vm?.started || vm?.takenOver ? Purpose.UPDATE : Purpose.CREATE;
}
