import { Metadata, Status } from 'nice-grpc';
import { ApplyOutcome, Cascade } from '../../libs/gen/drover/v1/controller.js';
import { withCorrelation } from '../../libs/service/logger.js';
import { machine, machineSet, NAMESPACE } from '../support/manifests.js';
import type { Actuator } from './actuator.js';
import { type Cloud, LONGEST_LAG_MS } from './cloud.js';
import type { Controllers } from './controllers.js';
import type { Referee } from './referee.js';
import type { World } from './world.js';

const SETS = ['red', 'blue'];
const SOLO = 'solo';
const HEIR = 'heir';

interface Parts {
  world: World;
  cloud: Cloud;
  actuator: Actuator;
  controllers: Controllers;
  referee: Referee;
}

/** Edits the fleet through the real command handlers, and remembers what was acknowledged. */
export class User {
  /** The sets that should exist, with their replicas. */
  readonly sets = new Map<string, number>();
  /** The Machines that should exist outside any set. */
  readonly machines = new Set<string>();
  /** Runs from before Drover came, and is free to be taken over once. */
  #legacy: { id: string } | undefined;
  readonly #parts: Parts;
  readonly #startedAt: number;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#startedAt = parts.world.now;
    this.#legacy = parts.cloud.addBystander('legacy');
  }

  async editUntil(time: number): Promise<void> {
    const { world } = this.#parts;
    await this.#applySet(SETS[0]);
    while (world.now < time) {
      await world.scheduler.sleep(world.random.between(1, world.random.pick([300, 10_000, 60_000])));
      const [name, edit] = world.random.pick(Object.entries(this.#edits));
      world.note(`user: ${name}`);
      await edit();
    }
  }

  /** As a health check would. */
  async removeFailed(): Promise<void> {
    for (const { ref, failed, deletion } of this.#parts.referee.fleet.machines())
      if (failed && !deletion) await this.#delete('Machine', ref.name);
  }

  async removeAll(): Promise<void> {
    for (const name of [...this.sets.keys()]) await this.#delete('MachineSet', name);
    for (const name of [...this.machines]) await this.#delete('Machine', name);
  }

  readonly #edits = {
    'apply a set': () => this.#applySet(this.#pick(SETS)),
    'scale a set': async () => {
      const name = this.#pick([...this.sets.keys()]);
      if (!name) return;
      const replicas = this.#pick([0, 1, 2, 3, 4]);
      await this.#send('scale', { machineSet: refOf('MachineSet', name), replicas });
      this.sets.set(name, replicas);
    },
    'delete a set': () => this.#delete('MachineSet', this.#pick(SETS)),
    'apply a Machine': () => this.#applyMachine(SOLO, { providerSpec: this.#providerSpec() }),
    'label a Machine': async () => {
      const { fleet } = this.#parts.referee;
      const providerSpec = fleet.machine(refOf('Machine', SOLO))?.spec.providerSpec.value;
      const labels = { touched: this.#parts.world.random.hex(4) };
      if (providerSpec) await this.#applyMachine(SOLO, { providerSpec, labels });
    },
    'delete a Machine': async () => {
      const victim = this.#pick(this.#parts.referee.fleet.machines());
      if (victim) await this.#delete('Machine', victim.ref.name);
    },
    'take a VM over': async () => {
      const { world, cloud } = this.#parts;
      if (!this.#legacy || world.now - this.#startedAt < LONGEST_LAG_MS) return;
      const spec = { providerID: cloud.profile.respell(this.#legacy) };
      this.#legacy = undefined;
      await this.#applyMachine(HEIR, { providerSpec: cloud.profile.providerSpec(0), spec });
    },
    'rotate the user data': () => {
      this.#parts.actuator.secrets['worker-user-data'].userData = this.#parts.world.random.hex(8);
    },
    'end a VM in the console': () => {
      const { cloud } = this.#parts;
      const victim = this.#pick(cloud.vms().filter(({ state, launchId }) => state === 'running' && launchId));
      if (victim) cloud.reclaim(victim);
    },
  };

  async #applySet(name: string): Promise<void> {
    const replicas = this.#pick([1, 2, 3]);
    if (await this.#apply(machineSet(name, { replicas, providerSpec: this.#providerSpec() })))
      this.sets.set(name, replicas);
  }

  async #applyMachine(name: string, options: object): Promise<void> {
    if (!(await this.#apply(machine(name, options)))) return;
    this.machines.add(name);
    this.#parts.referee.doomed.delete(name);
  }

  /** Gives false while an earlier object of the name is still being deleted. */
  async #apply(manifest): Promise<boolean> {
    if (this.#parts.referee.fleet.get(refOf(manifest.kind, manifest.metadata.name))?.state.deletion)
      return false;
    const { outcome, errors } = await this.#send('apply', { objectJson: JSON.stringify(manifest) });
    if (outcome === ApplyOutcome.REFUSED) throw new Error(`apply was refused: ${JSON.stringify(errors)}`);
    return true;
  }

  async #delete(kind: string, name: string): Promise<void> {
    this.#parts.referee.doomed.add(name);
    await this.#send('delete', { object: refOf(kind, name), cascade: Cascade.BACKGROUND }).catch((error) => {
      if (error.code !== Status.NOT_FOUND) throw error;
    });
    (kind === 'Machine' ? this.machines : this.sets).delete(name);
  }

  /** Sends the command again whenever its controller dies. */
  async #send(command: string, request: object) {
    const { world, controllers } = this.#parts;
    for (; ; await world.scheduler.sleep(1000)) {
      const replica = controllers.any();
      if (!replica) continue;
      const reply = await new Promise((resolve, reject) => {
        replica.process.onDeath(resolve);
        const call = () => replica.commands[command](request, { metadata: Metadata() });
        withCorrelation(world.newId(), call).then(resolve, reject);
      });
      if (reply) return reply;
    }
  }

  #providerSpec() {
    return this.#parts.cloud.profile.providerSpec(this.#pick([0, 1, 2]));
  }

  #pick<T>(items: T[]): T {
    return this.#parts.world.random.pick(items);
  }
}

const refOf = (kind: string, name: string) => ({ kind, namespace: NAMESPACE, name, uid: '' });
