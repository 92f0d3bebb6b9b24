import { event } from '../../../libs/model/common/events.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { objectView } from '../../../libs/views/object.js';
import { NAMESPACE } from '../../../test/support/manifests.js';
import { ClusterStory } from '../cluster/nodes.fixture.js';
import { decideApply, decideDelete, decideScale } from '../commands/decide.js';
import { adopt } from './adoption.js';
import { createPlanned, decideMachineSet } from './decide.js';

const named = (kind, name) => ({ kind, namespace: NAMESPACE, name, uid: '' });
let uids = 0;

/** A story about the set "pool", whose decisions are carried out as `SetEffects` would. */
export class SetStory extends ClusterStory {
  get set() {
    return this.fleet.machineSet(named('MachineSet', 'pool'));
  }

  get members() {
    return membersOf(this.fleet, this.set);
  }

  get deleting() {
    return this.fleet.machines().filter(({ deletion }) => deletion);
  }

  get unlaunched() {
    return this.fleet.machines().filter(({ vm, failed, deletion }) => !vm && !failed && !deletion);
  }

  get status() {
    return this.served(this.set.ref).status;
  }

  served(ref) {
    return JSON.parse(JSON.stringify(objectView(this.fleet, this.fleet.get(ref))));
  }

  condition(type) {
    return this.status.conditions?.find((each) => each.type === type);
  }

  /** As `get machinesets,machines` prints them. */
  export() {
    return [...this.fleet.machineSets(), ...this.fleet.machines()].map(({ ref }) => this.served(ref));
  }

  /** An apply that gives its findings as text, and uids that no other story has. */
  write(manifest) {
    const fresh = { ...named(manifest.kind, manifest.metadata.name), uid: `uid-${++uids}` };
    const decision = decideApply(JSON.parse(JSON.stringify(manifest)), fresh, true, this.world);
    this.commit(decision.object, decision.events);
    const text = (findings) => findings.map(({ path, message }) => `${path.at(-1)}: ${message}`).join('\n');
    return { ...decision, warnings: text(decision.warnings), errors: text(decision.errors) };
  }

  scale(replicas) {
    this.commit(this.set.ref, decideScale(this.set, replicas));
  }

  userDeletes({ ref }, cascade = 'CASCADE_BACKGROUND') {
    this.commit(ref, decideDelete(this.fleet.get(ref), cascade, this.world));
  }

  decide(set = this.set) {
    return decideMachineSet(set, `seed-${++uids}`, this.world);
  }

  /** One commit on the set, or one on a Machine that follows from it. False if there is none to make. */
  stepSet(set = this.set) {
    const { events, effects = [] } = this.decide(set);
    if (this.commit(set.ref, events)?.length) return true;
    const { type, machines: [ref] = [] } = effects.find((each) => each.machines) ?? {};
    if (type === 'create') this.commit(ref, createPlanned(set, ref, this.fleet));
    else if (type === 'adopt') this.commit(ref, adopt(set, this.machine(ref), this.fleet));
    return type !== undefined || this.stepRemovals();
  }

  settleSets() {
    for (let steps = 0; this.fleet.machineSets().some((set) => this.stepSet(set)); steps++)
      if (steps > 20_000) throw new Error('the sets do not settle');
  }

  /** Lets the Machines' own deciders commit too. Nothing is launched or drained. */
  settleAll() {
    do this.settleSets();
    while (this.fleet.machines().filter(({ ref }) => this.step(ref)?.length).length > 0);
  }

  /** Every new Machine joins, and the set has its say. */
  joinAll() {
    this.settleSets();
    for (const { ref } of this.unlaunched) this.run(ref);
    this.settleSets();
  }

  finishDeletion({ ref }) {
    this.removeNode(ref.name);
    this.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
  }

  /** Until nothing is left to join or to go. */
  converge() {
    do {
      for (const each of this.deleting) this.finishDeletion(each);
      this.joinAll();
    } while (this.deleting.length + this.unlaunched.length > 0);
  }

  fail({ ref }, message = 'no such image') {
    this.commit(ref, [event('machineFailed', { reason: 'InvalidConfiguration', message })]);
  }

  setReady({ ref }, ready) {
    this.putNode(ref.name, { conditions: { Ready: ready ? 'True' : 'Unknown' } });
    this.sync(ref);
  }
}
