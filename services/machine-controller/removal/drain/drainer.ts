import pLimit from 'p-limit';
import type { Lifecycle } from '../../../../libs/gen/drover/v1/cloud.js';
import { DrainCause, DrainStage } from '../../../../libs/gen/drover/v1/log.js';
import { nodePath, tolerate } from '../../../../libs/kube/api.js';
import { listAll } from '../../../../libs/kube/informer.js';
import { cordonPatch, isTainted, uncordonPatch, wasMarkedByDrover } from '../../../../libs/kube/marks.js';
import { isReady, type KubeNode, qualifiedName } from '../../../../libs/kube/objects.js';
import type { Pod } from '../../../../libs/kube/scheduling.js';
import { CLUSTER } from '../../../../libs/model/cluster/state.js';
import type { DomainEvent } from '../../../../libs/model/common/events.js';
import { drainIsHeld } from '../../../../libs/model/machine/hooks.js';
import { isGone, type Machine } from '../../../../libs/model/machine/state.js';
import { lookDueAt } from '../../../../libs/model/queries/next-step.js';
import { dueOf } from '../../../../libs/model/queries/scale-down.js';
import { messageOf } from '../../../../libs/util/errors.js';
import type { ClusterConnection } from '../../cluster/connection.js';
import { markControlPlane } from '../../cluster/membership.js';
import { nodeEvents, nodeOf } from '../../node/link.js';
import type { Rivals } from '../../rivals/rivals.js';
import type { World } from '../../shell/decision.js';
import type { Shell } from '../../shell/shell.js';
import { onNoNode } from './decide.js';
import { evictAll, notHeldBack, type Refusal } from './evictions.js';
import { LayoutReader } from './layout.js';
import { daemonsToEvict, type EvictionPlan, gracePeriodOf, planEvictions } from './pods.js';
import { type DrainPass, hasWaitedForVolumes, onDrainError, onDrainPass, wantsDrain } from './progress.js';
import { needsRoom, strandedOn } from './room.js';
import { marksAreWanted, mayDrain, onChecked, onCordoned, onLeftToHooks, onUncordoned } from './stages.js';
import type { Unsteer } from './steering/expiry.js';
import { routeOf } from './steering/route.js';
import { Steerer } from './steering/steerer.js';
import { type DrainTerms, drainTermsOf, needsChecks } from './terms.js';
import { volumesToDetach } from './volumes.js';

type ReadLifecycle = (machine: Machine) => Promise<Lifecycle | undefined>;

type Evicted = Pick<DrainPass, 'stranded' | 'evictions'> & { leaving: Pod[]; refusals: Refusal[] };

type Outcome = (current: Machine, world: World) => DomainEvent[];

/** Runs one pass of a drain. A pass never waits for a pod, so no Node holds up another. */
export class Drainer {
  readonly #shell: Shell;
  readonly #cluster: ClusterConnection;
  readonly #askCloud: ReadLifecycle;
  readonly #rivals: Rivals;
  readonly #layouts: LayoutReader;
  readonly #steerer: Steerer;
  /** Two drains that begin together must not count on the same room. */
  readonly #inTurn = pLimit(1);

  constructor(shell: Shell, cluster: ClusterConnection, askCloud: ReadLifecycle, rivals: Rivals) {
    this.#rivals = rivals;
    this.#shell = shell;
    this.#cluster = cluster;
    this.#askCloud = askCloud;
    this.#layouts = new LayoutReader(cluster.api);
    this.#steerer = new Steerer(cluster, this.#layouts, shell.clock);
  }

  drain(machine: Machine): void {
    this.#shell.tasks.run(machine.ref, 'drain', () =>
      this.#pass(machine).then(
        (outcome) => this.#record(machine, outcome),
        (error: unknown) =>
          this.#record(machine, (current, world) =>
            onDrainError(current, DrainCause.API_ERROR, `Kubernetes API: ${messageOf(error)}`, world),
          ),
      ),
    );
  }

  /** Undoes an evacuation. A Node that has changed since it was read is left to the next decision. */
  uncordon(machine: Machine): void {
    this.#shell.tasks.run(machine.ref, 'drain', async () => {
      if (await this.#unmark(machine.node?.name ?? '', machine.node?.uid))
        await this.#record(machine, onUncordoned);
    });
  }

  uncordonStray({ metadata: { name, uid } }: KubeNode): void {
    this.#shell.tasks.run(CLUSTER, `uncordon/${uid}`, () => this.#unmark(name, uid));
  }

  unsteer({ node, patch }: Unsteer): void {
    this.#shell.tasks.run(CLUSTER, `unsteer/${node.metadata.uid}`, async () => {
      if (!(await this.#patch(node, patch))) await this.#cluster.reread(node.metadata.name);
    });
  }

  /** The read comes first, so that the marks of a removal which was granted since are not taken for stray ones. */
  async #unmark(name: string, uid: string | undefined): Promise<boolean> {
    const node = await this.#cluster.reread(name);
    if (!node || node.metadata.uid !== uid || !wasMarkedByDrover(node)) return true;
    await this.#shell.store.catchUp();
    return !marksAreWanted(node, this.#shell.fleet) && this.#patch(node, uncordonPatch(node));
  }

  /** Drops the outcome if the removal that the pass was made for has since been given up. */
  #record({ ref, abort }: Machine, outcome: Outcome): Promise<void> {
    return this.#shell.store.changeMachine(ref, { reason: 'drain' }, (current, world) =>
      current.abort?.serial === abort?.serial ? outcome(current, world) : [],
    );
  }

  /** Gives the decision that follows from what the pass found. */
  async #pass(asked: Machine): Promise<Outcome> {
    if (!asked.node?.exists) {
      await this.#cluster.refresh();
      return (current, world) => [...nodeEvents(current, world), ...onNoNode(current, world)];
    }
    await this.#rivals.verify([asked]);
    await this.#cluster.reread(asked.node.name);
    const world = this.#shell.store.world();
    const node = nodeOf(asked, world);
    const machine = world.fleet.machine(asked.ref) ?? asked;
    const waits = markControlPlane(machine, world.cluster).length > 0 || !mayDrain(machine, world);
    if (node?.metadata.uid !== asked.node.uid || waits) return nodeEvents;

    if (machine.deletion) await this.#cordon(node);
    else if (machine.drain?.stage === DrainStage.CORDONING) return this.#mark(node, machine, world);
    else if (!isTainted(node))
      return (current, latest) =>
        onDrainError(current, DrainCause.UNMARKED, 'Someone took its taint off', latest);
    return this.#empty(node, machine);
  }

  async #cordon({ metadata: { name, uid }, spec }: KubeNode): Promise<void> {
    if (spec.unschedulable) return;
    const body = { metadata: { uid }, spec: { unschedulable: true } };
    this.#cluster.take(await this.#cluster.api.request<KubeNode>('PATCH', nodePath(name), { body }));
  }

  async #mark(node: KubeNode, machine: Machine, { fleet, now }: World): Promise<Outcome> {
    const marked = isTainted(node) && wasMarkedByDrover(node);
    const done =
      marked || (await this.#patch(node, cordonPatch(node, drainTermsOf(machine, fleet).cordon, now)));
    return done ? onCordoned : () => [];
  }

  /** False after a conflict. */
  async #patch({ metadata }: KubeNode, body: object): Promise<boolean> {
    const { api } = this.#cluster;
    const patched = await api
      .request<KubeNode>('PATCH', nodePath(metadata.name), { body })
      .catch(tolerate(404, 409));
    if (patched) this.#cluster.take(patched);
    return patched !== undefined;
  }

  async #empty(node: KubeNode, machine: Machine): Promise<Outcome> {
    const { api } = this.#cluster;
    // A Node's name is a DNS name, so it has none of a field selector's special characters.
    const { items } = await listAll<Pod>(api, '/api/v1/pods', {
      fieldSelector: `spec.nodeName=${node.metadata.name}`,
    });
    const world = this.#shell.store.world();
    const terms = drainTermsOf(machine, world.fleet);
    const plan = planEvictions(items, node, machine, world.now);
    const evict = (pods: Pod[]) => this.#evict(pods, node, machine, terms);
    const conclude = (found: Partial<DrainPass>): Outcome => {
      const pass = {
        node,
        leaving: [],
        refusals: [],
        volumes: [],
        podsCreatedUntil: plan.createdUntil,
        ...found,
      };
      return (current, latest) => onDrainPass(current, pass, latest);
    };

    // The pods of a Node that is not ready serve nobody where they are.
    if (plan.remaining.length > 0 && isReady(node) && needsChecks(machine, world)) {
      const { refusals, stranded } = await this.#check(node, machine, plan, terms);
      if (refusals.length === 0 && !stranded) return () => [];
      const keepsAll = !machine.deletion && (terms.forSavings || drainIsHeld(machine));
      const { evictions } = await evict(keepsAll ? [] : notHeldBack(plan.evict, refusals));
      return conclude({ unchecked: true, refusals, stranded, evictions });
    }
    if (drainIsHeld(machine)) return onLeftToHooks;
    if (plan.evict.length + plan.ending.length > 0) {
      const { leaving, ...found } = await this.#evictSteered(plan.evict, node, machine, terms);
      const lifecycle = isReady(node) ? undefined : await this.#readLifecycle(machine);
      return conclude({
        ...found,
        leaving: [...plan.ending, ...leaving].map(qualifiedName).sort(),
        lifecycle,
      });
    }
    const volumes = await volumesToDetach(api, node, plan.staying);
    // A storage agent is needed until its volumes have detached.
    const isOver = volumes.length === 0 || hasWaitedForVolumes(machine, world);
    const hadPods = dueOf(machine, world.fleet)?.drains ?? false;
    const { evictions } = await evict(isOver && terms.evictsDaemons ? daemonsToEvict(plan, hadPods) : []);
    return conclude({ volumes, evictions });
  }

  /** If all is well, commits that the evictions may begin. */
  async #check(
    node: KubeNode,
    machine: Machine,
    { remaining, createdUntil }: EvictionPlan,
    terms: DrainTerms,
  ) {
    const refusals = await evictAll(this.#cluster.api, remaining, () => ({ dryRun: true }));
    if (refusals.length > 0) return { refusals, stranded: undefined };
    const moves = terms.checksRoom && remaining.some((pod) => needsRoom(pod, terms));
    const layout = moves ? await this.#layouts.read() : undefined;
    return this.#inTurn(async () => {
      const stranded = layout && strandedOn(node.metadata.name, layout, terms, this.#shell.fleet);
      if (!stranded) await this.#record(machine, (current, world) => onChecked(current, createdUntil, world));
      return { refusals, stranded };
    });
  }

  /** The pods of a move go only as their planned Nodes can take them. */
  async #evictSteered(pods: Pod[], node: KubeNode, machine: Machine, terms: DrainTerms): Promise<Evicted> {
    const { fleet } = this.#shell;
    const evict = (some: Pod[]) => this.#evict(some, node, machine, terms);
    const route = routeOf(machine, terms, fleet);
    const moving = route ? pods.filter((pod) => needsRoom(pod, terms)) : [];
    if (!route || moving.length === 0) return evict(pods);
    const isWanted = () => {
      const latest = fleet.machine(machine.ref);
      return latest !== undefined && wantsDrain(latest, fleet);
    };
    const others = await evict(pods.filter((pod) => !moving.includes(pod)));
    const { evicted, stranded, ...steered } = await this.#steerer.evict(
      node.metadata.name,
      moving,
      route,
      evict,
      isWanted,
    );
    const refusals = [...others.refusals, ...steered.refusals];
    return {
      leaving: pods.filter((pod) => !refusals.some((each) => each.pod === pod)),
      refusals,
      stranded,
      evictions: { succeeded: others.leaving.length + evicted.length, failed: refusals.length },
    };
  }

  async #evict(pods: Pod[], node: KubeNode, { ref }: Machine, { maxGraceSeconds }: DrainTerms) {
    const { fleet } = this.#shell;
    const latest = fleet.machine(ref);
    if (pods.length === 0 || !latest || !wantsDrain(latest, fleet)) return { leaving: pods, refusals: [] };
    const refusals = await evictAll(this.#cluster.api, pods, (pod) => ({
      gracePeriodSeconds: gracePeriodOf(pod, node, maxGraceSeconds),
    }));
    const leaving = pods.filter((pod) => !refusals.some((each) => each.pod === pod));
    return { leaving, refusals, evictions: { succeeded: leaving.length, failed: refusals.length } };
  }

  /** Overriding a budget takes the cloud's word now, not that of an earlier list. A waiting look keeps its time (P2). */
  async #readLifecycle(machine: Machine): Promise<DrainPass['lifecycle']> {
    if (!machine.vm || isGone(machine.vm) || lookDueAt(machine) > this.#shell.clock.now()) return undefined;
    return this.#askCloud(machine);
  }
}
