import { Cascade } from '../../libs/gen/drover/v1/controller.js';
import { DrainCause } from '../../libs/gen/drover/v1/log.js';
import { CLUSTER_ID, machine, machineSet, priceList, SET_LABEL } from '../support/manifests.js';
import { LONGEST_LAG_MS } from './cloud.js';
import * as manifests from './manifests.js';
import { Recovery } from './recovery.js';
import type { System } from './run.js';
import { refOf } from './terminal.js';

const { ALLOW_QUORUM_LOSS, MASTER_SPEC, PROTECT, ROLE } = manifests;
const SETS = ['red', 'blue'];
export const AUTOSCALED = 'red';
export const AUTOSCALED_MAX = 5;
const MASTERS = 'masters';
const SOLO = 'solo';
const HEIR = 'heir';
const MOST_MACHINES = 30;

/** Edits the fleet, and remembers what was acknowledged. */
export class User {
  /** The sets that should exist, with their replicas. */
  readonly sets = new Map<string, number>();
  /** The Machines that should exist outside any set. */
  readonly machines = new Set<string>();
  /** A refused deletion may yet happen, if it was first sent to a controller that died. */
  readonly unsure = new Set<string>();
  wantsNetwork: boolean;
  /** Runs from before Drover came, and is free to be taken over once. */
  #legacy: { id: string } | undefined;
  #serial = 0;
  readonly #system: System;
  readonly #recovery: Recovery;
  readonly #startedAt: number;

  constructor(system: System) {
    const { world, cloud } = system;
    this.#system = system;
    this.#recovery = new Recovery(system, () => this.#acceptLog());
    this.#startedAt = world.now;
    this.wantsNetwork = world.features.network;
    if (!world.features.network) this.#legacy = cloud.addBystander('legacy');
  }

  async editUntil(time: number): Promise<void> {
    const { world } = this.#system;
    await this.#install();
    const edits = Object.entries(this.#edits());
    while (world.now < time) {
      await world.scheduler.sleep(world.random.between(1, this.#pick([300, 10_000, 60_000])));
      const [name, edit] = this.#pick(edits);
      world.note(`user: ${name}`);
      await edit();
    }
    await this.#recovery.makeUpForNone();
    // A fleet that expires never comes to rest.
    for (const set of this.#fleet.machineSets())
      if (set.annotations[manifests.MAX_AGE]) await this.#annotate(set, { [manifests.MAX_AGE]: null });
  }

  /** Does what Drover leaves to a person. An impatient one also lifts every guard. */
  async tend(impatient: boolean): Promise<void> {
    const { world, terminal, referee } = this.#system;
    if (impatient) await this.#liftGuards();
    if (impatient && this.#drainLacksRoom()) this.#scaleWorkload(0);
    for (const { ref, takeOver, spec } of this.#fleet.machineSets())
      if (takeOver && this.sets.has(ref.name)) await terminal.scale(ref.name, spec.replicas);
    if (impatient || !world.features.healthCheck)
      for (const { ref, failed, deletion } of this.#fleet.machines())
        if (failed && !deletion) await this.#delete(ref);
    // A VM that fails after its Node has joined counts as stopped, and a health check may not replace it.
    for (const machine of impatient ? this.#fleet.machines() : [])
      if (machine.node && !machine.deletion && referee.heldBy(machine)?.state === 'failed')
        await this.#delete(machine.ref);
    await this.#recovery.endStrays();
  }

  /** Gives false if something was refused, or is still to be asked for. */
  async removeAll(): Promise<boolean> {
    await this.#liftGuards();
    const loose = this.#fleet.withoutLiveOwner();
    const objects = [...this.#fleet.machineSets(), ...loose, ...this.#networks()];
    const standing = objects.filter(({ deletion }) => !deletion);
    this.wantsNetwork = false;
    for (const { ref } of standing) await this.#delete(ref);
    return standing.length === 0;
  }

  get #fleet() {
    return this.#system.referee.fleet;
  }

  async #install(): Promise<void> {
    const { world, cloud, cluster, terminal } = this.#system;
    const { features, random } = world;
    if (features.network) await terminal.apply(cloud.profile.network);
    if (features.budgets)
      for (const name of this.#pick([['all'], ['all'], SETS, ['all', SETS[0]]]))
        await terminal.apply(manifests.disruptionBudget(name, random));
    await this.#applySet(SETS[0]);
    if (features.controlPlane && random.chance(0.5)) await this.#applyMasters();
    else if (features.controlPlane) for (let count = 0; count < 3; count++) await this.#addMaster();
    if (features.healthCheck) await terminal.apply(manifests.everyMachineCheck(random));
    if (features.remediator) {
      const { apiVersion, kind, metadata } = cluster.store.create(
        'reboottemplates',
        manifests.REBOOT_TEMPLATE,
      );
      await terminal.apply(manifests.everyMachineCheck(random, { apiVersion, kind, name: metadata.name }));
    }
    if (features.autoscaler) {
      await terminal.apply(manifests.clusterAutoscaler(features.consolidation));
      await terminal.apply(manifests.machineAutoscaler(AUTOSCALED, AUTOSCALED_MAX));
    }
    if (features.headroom) await terminal.apply(manifests.spareRoom(random));
    if (!features.workload) return;
    const tolerant = { tolerations: [{ operator: 'Exists' }] };
    cluster.store.create('daemonsets', manifests.workload('agent', '100m', {}, tolerant));
    cluster.store.create(
      'replicasets',
      manifests.workload('web', '600m', { replicas: random.between(1, 6) }),
    );
    cluster.store.create('poddisruptionbudgets', manifests.podBudget('web', this.#pick([0, 1, 1, 2])));
  }

  #edits() {
    const { world, cloud, actuator, terminal } = this.#system;
    const { features, random } = world;
    const anyMachine = () => this.#pick(this.#fleet.machines());
    return {
      'apply a set': () => this.#applySet(this.#pick(SETS)),
      'scale a set': async () => {
        const name = this.#pick([...this.sets.keys()].filter((each) => !this.unsure.has(each)));
        if (!name) return;
        const replicas = this.#replicasFor(name, 0);
        await terminal.scale(name, replicas);
        this.sets.set(name, replicas);
      },
      'delete a set': () => this.#delete(refOf('MachineSet', this.#pick(SETS))),
      'apply a Machine': () => this.#applyMachine(SOLO, { providerSpec: this.#providerSpec() }),
      'annotate a Machine': () => this.#annotate(anyMachine(), { touched: random.hex(4) }),
      'delete a Machine': () => this.#delete(anyMachine()?.ref),
      'take a VM over': async () => {
        if (!this.#legacy || world.now - this.#startedAt < LONGEST_LAG_MS) return;
        const spec = { providerID: cloud.profile.respell(this.#legacy) };
        this.#legacy = undefined;
        await this.#applyMachine(HEIR, { providerSpec: cloud.profile.providerSpec(0), spec });
      },
      'rotate the user data': () => {
        actuator.secrets['worker-user-data'].userData = random.hex(8);
      },
      'end a VM in the console': () => {
        const victim = this.#pick(
          cloud.vms().filter(({ state, launchId }) => state === 'running' && launchId),
        );
        if (victim) cloud.reclaim(victim);
      },
      ...(features.workload && {
        'scale the workload': () => this.#scaleWorkload(random.between(0, 9)),
      }),
      ...(features.headroom && {
        'change the Headroom, or delete it': () =>
          random.chance(0.8)
            ? terminal.apply(manifests.spareRoom(random))
            : this.#delete(refOf('Headroom', 'spare')),
      }),
      ...(features.prices && {
        'agree a discount, or lose it': () =>
          random.chance(0.7)
            ? terminal.apply(
                priceList('deal', {
                  discounts: [{ provider: cloud.profile.name, percent: random.between(1, 50) }],
                }),
              )
            : this.#delete(refOf('PriceList', 'deal')),
      }),
      ...(features.rollouts && {
        'change a template': () => this.#applySet(SETS[0], this.sets.get(SETS[0])),
      }),
      ...(features.controlPlane && {
        'renew the control plane': () => (this.sets.has(MASTERS) ? this.#applyMasters() : this.#addMaster()),
        'delete a control plane Machine': () => this.#delete(this.#pick(this.#masters())?.ref),
        // At once, so that both controllers judge a part.
        'delete the control plane': () => Promise.all(this.#masters().map(({ ref }) => this.#delete(ref))),
      }),
      ...(features.protect && {
        'protect a Machine': () => this.#annotate(anyMachine(), { [PROTECT]: 'true' }),
        'protect anything, or cease to': () =>
          this.#annotate(this.#pick(this.#protectable()), { [PROTECT]: this.#pick(['true', null]) }),
      }),
      ...(features.adoption && {
        'orphan a set': () => this.#delete(refOf('MachineSet', this.#pick(SETS)), Cascade.ORPHAN),
        "give a new Machine a set's labels": () => {
          const labels = {
            [SET_LABEL]: this.#pick(SETS),
            [ROLE]: this.#pick(['worker', 'worker', 'master']),
          };
          const options = { providerSpec: this.#providerSpec(), labels };
          return terminal.apply(machine(`stowaway-${this.#serial++}`, options));
        },
      }),
      ...this.#recovery.edits(),
    };
  }

  /** In a large fleet the two sets share what the single Machines and the control plane leave. */
  #replicasFor(name: string, least: number): number {
    const { features, random } = this.#system.world;
    if (name === MASTERS) return random.between(1, 4);
    if (!features.large) return random.between(least, 3 + (1 - least));
    const others = this.#fleet.machines().filter(({ labels }) => labels[SET_LABEL] !== name).length;
    return Math.max(least, MOST_MACHINES - others - random.between(0, 15));
  }

  async #applySet(name: string, replicas = this.#replicasFor(name, 1)): Promise<void> {
    const { features, random } = this.#system.world;
    const manifest = machineSet(name, {
      replicas,
      providerSpec: this.#providerSpec(features.spot && random.chance(0.8)),
      annotations: {
        ...(features.rollouts && manifests.rolloutOptions(random)),
        ...(features.expiry && { [manifests.MAX_AGE]: '1m' }),
        ...(features.consolidation && {
          [manifests.INSTANCE_TYPES]: this.#system.cloud.profile.types.join(),
        }),
      },
      labels: { [ROLE]: 'worker' },
      machineSpec: features.largeTemplates ? { metadata: { annotations: { note: 'x'.repeat(3000) } } } : {},
    });
    if (await this.#apply(manifest)) this.sets.set(name, replicas);
  }

  async #applyMasters(): Promise<void> {
    const manifest = machineSet(MASTERS, {
      replicas: 3,
      providerSpec: this.#providerSpec(),
      annotations: manifests.rolloutOptions(this.#system.world.random),
      labels: { [ROLE]: 'master' },
      machineSpec: MASTER_SPEC,
    });
    if (await this.#apply(manifest)) this.sets.set(MASTERS, 3);
  }

  #addMaster(): Promise<void> {
    const options = { providerSpec: this.#providerSpec(), labels: { [ROLE]: 'master' }, spec: MASTER_SPEC };
    return this.#applyMachine(`master-${this.#serial++}`, options);
  }

  async #applyMachine(name: string, options: object): Promise<void> {
    if (await this.#apply(machine(name, options))) this.machines.add(name);
  }

  /** Gives false while an earlier object of the name is still being deleted, or may be. */
  async #apply(manifest): Promise<boolean> {
    const { name } = manifest.metadata;
    if (this.unsure.has(name) || this.#fleet.get(refOf(manifest.kind, name))?.state.deletion) return false;
    await this.#system.terminal.apply(manifest);
    return true;
  }

  async #delete(ref, cascade = Cascade.BACKGROUND): Promise<void> {
    const { referee, terminal } = this.#system;
    const target = ref && this.#fleet.get(ref)?.state.ref;
    if (!target) return;
    if (cascade !== Cascade.ORPHAN) referee.removals.askedFor.add(target.uid);
    const { retries } = terminal;
    if (await terminal.delete(target, cascade))
      (ref.kind === 'Machine' ? this.machines : this.sets).delete(ref.name);
    else if (terminal.retries > retries) this.unsure.add(ref.name);
  }

  async #annotate(object, annotations: object): Promise<void> {
    if (object) await this.#system.terminal.annotate(object.ref, annotations);
  }

  #scaleWorkload(replicas: number): void {
    const { store } = this.#system.cluster;
    const web = store.get('replicasets', 'default/web');
    store.update('replicasets', { ...web, spec: { ...web.spec, replicas } });
  }

  /** And no autoscaler can add any. */
  #drainLacksRoom(): boolean {
    const autoscaled =
      this.#system.world.features.autoscaler && this.#fleet.machineSet(refOf('MachineSet', AUTOSCALED));
    if (autoscaled && autoscaled.spec.replicas < AUTOSCALED_MAX) return false;
    return this.#fleet.machines().some(({ drain }) => drain?.cause === DrainCause.NO_ROOM);
  }

  async #liftGuards(): Promise<void> {
    const { cluster } = this.#system;
    for (const budget of cluster?.store.all('poddisruptionbudgets') ?? [])
      cluster.store.remove('poddisruptionbudgets', budget);
    for (const each of this.#protectable())
      if (each.annotations[PROTECT]) await this.#annotate(each, { [PROTECT]: null });
    for (const each of this.#masters())
      if (!each.annotations[ALLOW_QUORUM_LOSS]) await this.#annotate(each, { [ALLOW_QUORUM_LOSS]: 'true' });
  }

  /** After a review, what is left in the log is what the user wants. */
  #acceptLog(): void {
    for (const wanted of [this.sets, this.machines, this.unsure]) wanted.clear();
    for (const { ref, spec, deletion } of this.#fleet.machineSets())
      if (!deletion) this.sets.set(ref.name, spec.replicas);
    for (const { ref, labels, deletion } of this.#fleet.machines())
      if (!deletion && !labels[SET_LABEL]) this.machines.add(ref.name);
  }

  #masters() {
    return this.#fleet.machines().filter(({ labels }) => labels[ROLE] === 'master');
  }

  #networks() {
    return [this.#fleet.get(refOf('Network', CLUSTER_ID))?.state ?? []].flat();
  }

  #protectable() {
    return [...this.#fleet.machines(), ...this.#fleet.machineSets(), ...this.#networks()];
  }

  #providerSpec(spot = false) {
    const { world, cloud } = this.#system;
    const { providerSpec, inNetwork, asSpot } = cloud.profile;
    return {
      // The second is the largest, which gives consolidation the most to do.
      ...providerSpec(this.#pick(world.features.consolidation ? [0, 1, 1, 1, 1, 2] : [0, 1, 2])),
      ...(world.features.network && inNetwork),
      ...(spot && asSpot),
    };
  }

  #pick<T>(items: T[]): T {
    return this.#system.world.random.pick(items);
  }
}
