// P7. The rules are written out here from the promise, and use none of the deciders' helpers.

import type { Commit } from '../../../libs/gen/drover/v1/log.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { AUTOSCALER_REF } from '../../../libs/model/autoscaler/state.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { autoscalerOf } from '../../../libs/model/queries/autoscaler.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { nameOfReason } from '../../../libs/model/removal/reasons.js';
import type { TrueVm } from '../cloud.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { isDaemon, isHealthy } from '../kubernetes/pods.js';
import {
  ALLOW_QUORUM_LOSS,
  MAX_AGE,
  MAX_AGE_MS,
  MAX_UNAVAILABLE,
  PROTECT,
  ROLE,
  STRATEGY,
} from '../manifests.js';
import type { World } from '../world.js';
import type { Referee } from './referee.js';

const isMaster = ({ labels }: Machine) => labels[ROLE] === 'master';
const membersOf = (set, fleet: Fleet) => fleet.ownedBy(set.ref.uid).filter(({ deletion }) => !deletion);

/** Holds each way in which a Machine leaves service against the guards. */
export class Removals {
  /** The uids of what the user has asked to delete, with all that it owns. */
  readonly askedFor = new Set<string>();
  readonly #world: World;
  readonly #referee: Referee;
  readonly #cluster: Cluster | undefined;
  /** The steps that Drover has sent for each Machine, by its uid. */
  readonly #steps = new Map<string, Set<string>>();
  /** By a set's uid: how many of its Machines it has by adoption, beyond its replicas or not. */
  readonly #adopted = new Map<string, number>();
  /** By a Machine's uid: when it came, and the pods that it had as its deletion was recorded. */
  readonly #createdAt = new Map<string, number>();
  readonly #tenants = new Map<string, string[]>();

  constructor(world: World, referee: Referee, cluster: Cluster | undefined) {
    this.#world = world;
    this.#referee = referee;
    this.#cluster = cluster;
  }

  /** The log has lost commits, and the person has accepted what is left. */
  beginAgain(): void {
    for (const each of [this.#steps, this.#adopted, this.#tenants]) each.clear();
  }

  committed({ before, after, commit }: Change, decidedAt: number): void {
    const [was, is] = [before?.state, after?.state];
    const events = Object.fromEntries(commit.events.map(({ kind }) => [kind.$case, kind.value]));
    if (was && !was.deletion && (is?.deletion || !is))
      this.#world.require(!was.annotations?.[PROTECT], `P7: ${was.ref.name} is deleted, and it is protected`);
    if (after?.type === 'removals') this.#checkGrants(commit, decidedAt);
    if (after?.type === 'autoscaler') this.#checkMoves(commit);
    if (after?.type === 'machineSet') this.#noteCount(was, is, commit.cause.reason);
    if ((before ?? after)?.type !== 'machine') return;

    if (!was) this.#createdAt.set(is.ref.uid, this.#world.now);
    else if (!was.deletion && (is?.deletion || !is)) this.#checkReason(was, events, commit.cause);
    else if (events.ownersChanged && is?.owners.length > 0) this.#checkAdoption(is);
  }

  /** Called as a controller sends the cordon or the termination. `known` is the log as it has read it. */
  stepSent(step: 'cordon' | 'termination', ref, known?: Fleet): void {
    const machine = this.#referee.fleet.machine(ref);
    const steps = this.#steps.get(ref.uid) ?? new Set();
    if (!machine || steps.has(step)) return;
    this.#steps.set(ref.uid, steps.add(step));
    const vm = this.#referee.heldBy(machine);
    const since = this.#world.staleSince();
    if (vm?.state !== 'running' || !this.#referee.nodes.readyThroughout(vm, since)) return;
    this.#world.require(
      !known?.machine(ref)?.annotations[PROTECT],
      `P7: ${ref.name} is ended, and it is protected`,
    );
    if (isMaster(machine) && !machine.annotations[ALLOW_QUORUM_LOSS])
      this.#checkMajority(machine, step, since);
  }

  /** Drover has ended the VM. Pods that came to its Node later may have found it before the cordon did. */
  ended(vm: TrueVm, { ref }: Machine): void {
    const tenants = this.#tenants.get(ref.uid) ?? [];
    const running = this.#podsOn(vm).filter(({ metadata }) => tenants.includes(metadata.name));
    const names = running.map(({ metadata }) => metadata.name);
    if (!vm.wasStopped && this.#referee.nodes.readyThroughout(vm, this.#world.now))
      this.#world.require(
        names.length === 0,
        `P7: ${ref.name} was ended under ${names}, which nobody evicted`,
      );
  }

  #podsOn(vm: TrueVm | undefined) {
    const name = vm && this.#cluster?.nodes.nameOf(vm);
    const pods = name ? this.#cluster.store.all('pods') : [];
    return pods.filter((pod) => pod.spec.nodeName === name && isHealthy(pod) && !isDaemon(pod));
  }

  #checkMajority(machine: Machine, step: string, since: number): void {
    const { fleet, nodes } = this.#referee;
    const wasReady = (each: Machine) => nodes.readyAtAll(this.#referee.heldBy(each), since);
    // A newcomer that is not ready counts against the majority only once Drover must know of it.
    const all = fleet
      .machines()
      .filter((each) => isMaster(each) && (wasReady(each) || !(this.#createdAt.get(each.ref.uid) > since)));
    const isLeaving = ({ ref, annotations }: Machine) =>
      this.#steps.has(ref.uid) && !annotations[ALLOW_QUORUM_LOSS];
    const staying = all.filter((each) => wasReady(each) && !isLeaving(each)).length;
    this.#world.count(`control plane ${step}`);
    this.#world.require(
      staying * 2 > all.length,
      `P7: the ${step} of ${machine.ref.name} leaves the control plane ${staying} of ${all.length}`,
    );
  }

  #checkReason(machine: Machine, events, { object }): void {
    const { name, uid } = machine.ref;
    const { fleet } = this.#referee;
    const vm = this.#referee.heldBy(machine);
    const reason = nameOfReason(events.deletionRequested.reason);
    const grant = removalsOf(fleet).grants[uid];
    const grounds = {
      Deletion: () => this.askedFor.has(uid) || this.askedFor.has(object?.uid),
      Interruption: () =>
        vm?.spot && (vm.hasNotice || !vm.live || vm.wasStopped || this.#referee.isWrittenOff(vm)),
    };
    // A grant can be replaced by another while the deletion is on its way.
    const isGranted = grant !== undefined && grant.serial !== machine.abort?.serial;
    this.#world.count(`removal for ${reason}`);
    if (this.#world.features.remediator)
      this.#world.require(reason !== 'Unhealthy', `P7: ${name} is deleted by a check that has a template`);
    if (grounds[reason])
      this.#world.require(grounds[reason](), `P7: ${name} is deleted for ${reason}, with no grounds`);
    else this.#world.require(isGranted, `P7: ${name} is deleted for ${reason}, with no grant`);
    this.#tenants.set(
      uid,
      this.#podsOn(vm).map(({ metadata }) => metadata.name),
    );
  }

  #checkGrants({ events, basis, time }: Commit, decidedAt: number): void {
    const { fleet } = this.#referee;
    for (const { kind } of events) {
      // A request that is found in the cluster is recorded with its grant.
      const isFound = events.some((each) => each.kind.value.kind?.$case === 'externalRemediationPrepared');
      if (kind.value.kind?.$case === 'externalRemediationGranted' && !isFound)
        this.#checkRemediation(kind.value.kind.value.machine, decidedAt);
      if (kind.value.kind?.$case !== 'removalGranted') continue;
      const { machine, reason, proposer } = kind.value.kind.value.proposal;
      if (reason === RemovalReason.UNHEALTHY) this.#checkRemediation(machine, decidedAt);
      if (reason === RemovalReason.CONSOLIDATION && fleet.sequenceOf(AUTOSCALER_REF) <= basis)
        this.#checkConsolidation(machine);
      // Only where nothing has changed since the decision is it known what the decider saw.
      const set = fleet.machineSet(proposer);
      if (!set || Math.max(fleet.sequenceOf(proposer), fleet.membershipSequence(proposer.uid)) > basis)
        continue;
      const isTrue = {
        // The autoscaler names its victims, which go even if the set has lost another Machine since.
        [RemovalReason.SCALE_DOWN]: () =>
          this.#hasOwnSurplus(set) || set.victims.some(({ uid }) => uid === machine.uid),
        [RemovalReason.ROLLOUT]: () => set.annotations[STRATEGY] && this.#keepsAvailability(set, machine),
        [RemovalReason.EXPIRY]: () =>
          set.annotations[MAX_AGE] && time - fleet.machine(machine).createdAt >= MAX_AGE_MS,
      }[reason];
      this.#world.require(!isTrue || isTrue(), `P7: ${machine.name} is granted ${reason}, with no grounds`);
    }
  }

  #checkMoves({ events }: Commit): void {
    for (const { $case, value } of events.map(({ kind }) => kind.value.kind ?? kind)) {
      if ($case === 'moveFinished' || $case === 'moveAbandoned') this.#world.count($case);
      if ($case !== 'movePlanned') continue;
      const priceOf = (nodes) => nodes.reduce((sum, { hourly }) => sum + hourly, 0);
      this.#world.require(priceOf(value.add) < priceOf(value.remove), `P7: move ${value.id} saves nothing`);
    }
  }

  /** The Machine is in a recorded move, and each new Node of that move has been ready. */
  #checkConsolidation({ uid, name }): void {
    const { fleet } = this.#referee;
    const move = autoscalerOf(fleet).moves.find(({ remove }) =>
      remove.some(({ machine }) => machine.uid === uid),
    );
    this.#world.require(move !== undefined, `P7: ${name} is granted for a move that is not on record`);
    const starting = fleet
      .machineSets()
      .flatMap((set) =>
        membersOf(set, fleet).filter(({ ref }) => set.sizes[ref.uid]?.move.startsWith(`${move?.id}/`)),
      )
      .find(({ node }) => !node?.wasEverReady);
    this.#world.require(!starting, `P7: ${name} is granted before ${starting?.ref.name} is ready`);
  }

  /** A surplus that came by adoption does not count. */
  #hasOwnSurplus(set): boolean {
    const members = membersOf(set, this.#referee.fleet);
    const victims = members.filter((each) => this.#grantedFor(each) === RemovalReason.SCALE_DOWN);
    return victims.length <= members.length - (this.#adopted.get(set.ref.uid) ?? 0) - set.spec.replicas;
  }

  #keepsAvailability(set, victim): boolean {
    const { fleet } = this.#referee;
    if (!this.#cluster || !fleet.machine(victim)?.node?.ready) return true;
    const unavailable = Number(set.annotations[MAX_UNAVAILABLE]);
    const serving = membersOf(set, fleet).filter((each) => each.node?.ready || each.annotations[PROTECT]);
    const staying = serving.filter((each) => this.#grantedFor(each) !== RemovalReason.ROLLOUT);
    return staying.length >= set.spec.replicas - unavailable;
  }

  #grantedFor({ ref, abort }: Machine) {
    const grant = removalsOf(this.#referee.fleet).grants[ref.uid];
    return grant?.serial === abort?.serial ? undefined : grant?.reason;
  }

  #checkRemediation(ref, decidedAt: number): void {
    const machine = this.#referee.fleet.machine(ref);
    if (!machine || machine.failed || machine.deletion) return;
    const vm = this.#referee.heldBy(machine);
    const healthy = vm?.live && this.#referee.nodes.readyThroughout(vm, this.#world.staleSince(decidedAt));
    this.#world.require(!healthy, `P7: ${ref.name} is remediated, and its Node is ready`);
  }

  #checkAdoption(machine: Machine): void {
    const { fleet } = this.#referee;
    const set = fleet.withUid(machine.owners[0].uid)?.state;
    if (!set) return;
    this.#world.count('adoption');
    this.#world.require(
      isMaster(machine) === isMaster(set.spec.template.metadata),
      `P7: ${set.ref.name} has adopted ${machine.ref.name}, which has another role`,
    );
    const coming = set.planned.filter((ref) => fleet.sequenceOf(ref) === 0).length;
    if (membersOf(set, fleet).length + coming > set.spec.replicas)
      this.#adopted.set(set.ref.uid, (this.#adopted.get(set.ref.uid) ?? 0) + 1);
  }

  /** A surplus that came by adoption stays until a person scales the set, or it has gone otherwise. */
  #noteCount(before, set, reason: string): void {
    const members = membersOf(set, this.#referee.fleet);
    if (reason === 'scale' || members.length <= (before ?? set).spec.replicas)
      this.#adopted.delete(set.ref.uid);
  }
}
