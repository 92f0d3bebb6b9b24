import { CloudError, ErrorClass, Instance, Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { REMOVALS } from '../../../libs/model/removal/state.js';
import { NAMESPACE } from '../../../test/support/manifests.js';
import { decideApply } from '../commands/decide.js';
import { decideHealthCheck } from '../health-check/decide.js';
import { decideMachine } from '../machine/decide.js';
import { claim, seal } from '../machine/seal.js';
import { onDrainPass } from '../removal/drain/progress.js';
import { onCordoned, onUncordoned } from '../removal/drain/stages.js';
import { decideGranted } from '../removal/execute.js';
import { decideRemovals } from '../removal/grant.js';
import { proposeAll } from '../removal/proposers.js';
import { blueprintKey } from './blueprint.js';
import { NO_CLUSTER_VIEW } from './cluster-view.js';

export const policy = {
  pendingRequeue: 20_000,
  resync: 60_000,
  missingTimeout: 300_000,
  retryMin: 1000,
  retryMax: 120_000,
  volumeDetachTimeout: 120_000,
};

export const types = (events) => (events ?? []).map(({ $case }) => $case);

export const cloudError = (errorClass: keyof typeof ErrorClass, code = 'Code', rest = {}) =>
  CloudError.create({ errorClass: ErrorClass[errorClass], code, message: 'the cloud says no', ...rest });

export const instance = (id: string, lifecycle: keyof typeof Lifecycle = 'STARTING', rest = {}) =>
  Instance.create({
    id,
    providerId: `aws:///us-east-2a/${id}`,
    lifecycle: Lifecycle[lifecycle],
    state: lifecycle.toLowerCase(),
    launchId: 'L',
    ...rest,
  });

/** A log in memory and a clock: "given these events", for testing deciders without mocks. */
export class Story {
  fleet = new Fleet();
  cluster = NO_CLUSTER_VIEW;
  now = 1_000_000;
  startedAt = 0;
  #sequence = 0;

  get world() {
    return { fleet: this.fleet, cluster: this.cluster, policy, now: this.now, startedAt: this.startedAt };
  }

  /** The controller starts again, under a clock that has jumped past every timeout. */
  restartAhead() {
    this.now += 2 * policy.missingTimeout;
    this.startedAt = this.now;
  }

  /** Goes through the wire format, as a real commit does. */
  commit(object, events) {
    if (!events?.length) return events;
    const commit = Commit.fromPartial({ object, time: this.now, events: events.map((kind) => ({ kind })) });
    this.fleet.apply({ commit: Commit.decode(Commit.encode(commit).finish()), sequence: ++this.#sequence });
    return events;
  }

  apply(manifest) {
    const { name } = manifest.metadata;
    const fresh = { kind: manifest.kind, namespace: NAMESPACE, name, uid: `${name}-${this.#sequence}` };
    const { object, events, errors } = decideApply(
      JSON.parse(JSON.stringify(manifest)),
      fresh,
      true,
      this.world,
    );
    if (errors.length > 0) throw new Error(JSON.stringify(errors));
    this.commit(object, events);
    return object;
  }

  /** Claims and seals a launch, whose first attempt is then under way. */
  seal(members, id = 'L', footprint = '') {
    const resolution = { blueprintKey: blueprintKey(this.machine(members[0])), requestJson: '{}', footprint };
    for (const ref of members) this.commit(ref, claim(this.machine(ref), id, resolution, this.world));
    this.commit(launchRef(id), seal(id, members, resolution, this.world).events);
  }

  /** Gives the Machine an instance that reads have shown running. */
  provision(ref, id = 'i-1') {
    this.commit(ref, [
      event('instanceLaunched', { region: 'us-east-2', instance: instance(id) }),
      event('instanceObserved', { instance: instance(id, 'RUNNING') }),
    ]);
  }

  delete(ref, reason = 'REMOVAL_REASON_DELETION') {
    this.commit(ref, [event('deletionRequested', { cascade: 'CASCADE_BACKGROUND', reason })]);
  }

  /** One commit on the subject of all removals, with the Nodes just listed. */
  grant() {
    return this.commit(REMOVALS, decideRemovals(`seed-${this.#sequence}`, true, this.world).events);
  }

  /** The names of the Machines that somebody proposes to remove, and that have no grant yet. */
  get proposed() {
    return proposeAll(this.world).proposals.map(({ machine }) => machine.name);
  }

  /** One commit on the removal path, up to a deletion. False if there is none to make. */
  stepRemovals() {
    const commits = (ref, { events, origin }) => this.as(origin, () => this.commit(ref, events))?.length;
    const granted = Object.values(removalsOf(this.fleet).grants).flatMap(
      ({ machine }) => this.machine(machine) ?? [],
    );
    return Boolean(
      this.fleet.healthChecks().some((check) => commits(check.ref, decideHealthCheck(check, this.world))) ||
        granted.filter((each) => !each.deletion && commits(each.ref, this.#carryOut(each))).length ||
        this.grant()?.length,
    );
  }

  /** A granted removal's next step. Its Node has no pods, so each pass of an evacuation succeeds at once. */
  #carryOut(machine) {
    const world = { ...this.world, policy: { ...policy, retryMin: 0 } };
    const decision = decideGranted(machine, world);
    if (decision.effects?.includes('uncordon')) return { events: onUncordoned(machine, world) };
    if (!decision.effects?.includes('drain')) return decision;
    if (machine.drain.stage === 'DRAIN_STAGE_CORDONING') return { events: onCordoned(machine, world) };
    const pass = { node: this.cluster.node(machine.node.name), leaving: [], refusals: [], volumes: [] };
    return { events: onDrainPass(machine, pass, world) };
  }

  /** The commits that `work` makes have this origin. */
  as(origin, work) {
    const outer = this.origin;
    this.origin = origin ?? outer;
    const result = work();
    this.origin = outer;
    return result;
  }

  step(ref) {
    return this.commit(ref, decideMachine(this.machine(ref), this.world).events);
  }

  /** Commits what the Machine's decider asks for until it asks for no more, and gives that last decision. */
  settle(ref) {
    const decision = this.machine(ref) ? decideMachine(this.machine(ref), this.world) : {};
    return this.commit(ref, decision.events)?.length ? this.settle(ref) : decision;
  }

  machine(ref) {
    return this.fleet.machine(ref);
  }

  get launch() {
    return this.fleet.launch('L');
  }
}
