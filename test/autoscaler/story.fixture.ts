// The autoscaler's and the controller's deciders on one log in memory, beside a cluster that is plain data.

import { cordonPatch, uncordonPatch } from '../../libs/kube/marks.js';
import { qualifiedName } from '../../libs/kube/objects.js';
import { AUTOSCALER_REF } from '../../libs/model/autoscaler/state.js';
import { CLUSTER } from '../../libs/model/cluster/state.js';
import { event } from '../../libs/model/common/events.js';
import { sizeKeyOf } from '../../libs/model/machine-set/state.js';
import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import { membersOf } from '../../libs/model/queries/membership.js';
import { abortableGrants } from '../../libs/model/queries/removals.js';
import { dueOf } from '../../libs/model/queries/scale-down.js';
import { expectedNodeOf } from '../../libs/providers/expected-node.js';
import { surroundingsOf } from '../../libs/scheduler/objects.fixture.js';
import { decide } from '../../services/autoscaler/decide.js';
import { scalingEvent, scalingEventsIn } from '../../services/autoscaler/decision.js';
import { nodesBeingRemoved } from '../../services/autoscaler/down/removal.js';
import { afterScan } from '../../services/autoscaler/solver/problem.js';
import { solve } from '../../services/autoscaler/solver/solve.js';
import { decideApply } from '../../services/machine-controller/commands/decide.js';
import { decideLinking, decideResize } from '../../services/machine-controller/commands/resize.js';
import { createPlanned, decideMachineSet } from '../../services/machine-controller/machine-set/decide.js';
import {
  daemonsToEvict,
  gracePeriodOf,
  planEvictions,
} from '../../services/machine-controller/removal/drain/pods.js';
import { onDrainPass } from '../../services/machine-controller/removal/drain/progress.js';
import {
  onChecked,
  onCordoned,
  onUncordoned,
  strayMarks,
} from '../../services/machine-controller/removal/drain/stages.js';
import { drainTermsOf, needsChecks } from '../../services/machine-controller/removal/drain/terms.js';
import { decideGranted } from '../../services/machine-controller/removal/execute.js';
import { scaleDownOf } from '../../services/machine-controller/removal/reasons/scale-down.js';
import { NO_CLUSTER_VIEW } from '../../services/machine-controller/shell/cluster-view.js';
import { cloudError, policy, Story } from '../../services/machine-controller/shell/story.fixture.js';
import { bounds, clusterAutoscaler } from '../support/autoscaling.js';
import { awsProviderSpec, machineSet, NAMESPACE, REGION } from '../support/manifests.js';

export const MINUTE = 60_000;
export const GRACE = 5000;
export const PATIENCE = 30_000;

const UNSCHEDULABLE = {
  phase: 'Pending',
  conditions: [
    { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no Node will do' },
  ],
};

export class ScalingStory extends Story {
  now = Date.parse('2026-01-01T00:00:00Z');
  nodes = [];
  pods = [];
  budgets = [];
  daemonSets = [];
  surroundings = surroundingsOf();
  priorityTable = undefined;
  missingControllers = [];
  tracksCapacity = (_driver) => false;
  nodesListedAt = 0;
  sightings = new Map();
  plans = {};
  patience = PATIENCE;
  scheduler = { activeAt: 0, refused: new Set() };
  observeOnly = false;
  inView = true;
  /** Effects of these types are not carried out. With `evict`, every eviction is refused. */
  failing = [];
  effects = [];
  events = [];
  /** The controller's evictions: each pod's app and grace period. */
  evicted = [];
  #count = 0;

  constructor(spec = {}) {
    super();
    this.commit(CLUSTER, [event('clusterReached', { clusterUid: 'cluster' })]);
    this.now += 60 * MINUTE;
    this.configure(spec);
  }

  configure(spec) {
    const fresh = { kind: 'ClusterAutoscaler', namespace: '', name: 'default', uid: 'default' };
    this.commit(fresh, decideApply(clusterAutoscaler(spec), fresh, true, this.world).events);
    return fresh;
  }

  /** A Node of it has `cpus` cores and four GiB for each, less half a core and 1 GiB. */
  addSet(
    name,
    {
      min = 0,
      max = 10,
      replicas = 0,
      cpus = 4,
      gpus = 0,
      zone = 'a',
      providerSpec = {},
      annotations = {},
      ...rest
    } = {},
  ) {
    const placement = { region: REGION, availabilityZone: REGION + zone };
    const value = awsProviderSpec({ instanceType: `c${cpus}g${gpus}.large`, placement, ...providerSpec });
    const ref = this.apply(
      machineSet(name, {
        replicas,
        providerSpec: value,
        annotations: { ...bounds(min, max), ...annotations },
        ...rest,
      }),
    );
    const capacity = { vcpus: cpus, memoryMib: cpus * 4096, gpus, architecture: 'amd64' };
    if (cpus) this.commit(ref, [event('capacityLearned', { sizeKey: sizeKeyOf(this.set(name)), capacity })]);
    this.follow();
    return ref;
  }

  set = (name) => this.fleet.machineSet({ kind: 'MachineSet', namespace: NAMESPACE, name, uid: '' });
  members = (name) => membersOf(this.fleet, this.set(name));
  nodeNames = (name) => this.members(name).map(({ node }) => node?.name);
  node = (name) => this.nodes.find(({ metadata }) => metadata.name === name);
  replicas = () =>
    Object.fromEntries(this.fleet.machineSets().map(({ ref, spec }) => [ref.name, spec.replicas]));
  recorded = (type) => this.events.filter(({ $case }) => $case === type).map(({ value }) => value);
  refusal = () => Object.values(this.state.refusals)[0]?.groups[0].reasons;
  verdictOn = (node) => Object.values(this.state.verdicts).find((each) => each.node === node);

  get granted() {
    return abortableGrants(this.fleet).map(({ machine }) => this.machine(machine));
  }

  get state() {
    return autoscalerOf(this.fleet);
  }

  /** Creates and deletes Machines as the sets decide. */
  follow() {
    for (const { ref } of this.fleet.machineSets()) {
      for (let busy = true; busy; ) {
        const { events, effects = [] } = decideMachineSet(
          this.fleet.machineSet(ref),
          `seed-${++this.#count}`,
          this.world,
        );
        const followUps = effects.filter(({ machines }) => machines);
        this.commit(ref, events);
        for (const machine of followUps.flatMap(({ machines }) => machines))
          this.commit(machine, createPlanned(this.fleet.machineSet(ref), machine, this.fleet));
        const surplus = scaleDownOf(this.fleet.machineSet(ref), this.fleet);
        for (const { machine } of surplus) this.#remove(machine);
        busy = events?.length > 0 || followUps.length + surplus.length > 0;
      }
    }
  }

  /** Takes the removals of unneeded Nodes as far as they go now. False if nothing happened. */
  control() {
    const cluster = { ...NO_CLUSTER_VIEW, attached: true, fresh: true, nodes: () => this.nodes };
    const world = { ...this.world, cluster, policy: { ...policy, retryMin: 0 } };
    const progress = () =>
      JSON.stringify([this.nodes, this.pods, this.granted.map((each) => [each?.drain?.stage, each?.abort])]);
    const before = progress();
    const granting = Object.values(this.state.verdicts).some(({ due }) => due) || this.granted.length > 0;
    if (granting) this.grant();
    for (const machine of this.granted.filter(Boolean)) {
      const { ref, node } = machine;
      const { events, effects = [] } = decideGranted(machine, world);
      this.commit(ref, events);
      if (this.machine(ref).deletion) this.#remove(ref);
      if (effects.includes('drain')) this.commit(ref, this.#drain(machine, this.node(node.name), world));
      if (effects.includes('uncordon')) {
        this.patchNode(node.name, uncordonPatch(this.node(node.name)));
        this.commit(ref, onUncordoned(machine, world));
      }
    }
    for (const node of strayMarks(world)) this.patchNode(node.metadata.name, uncordonPatch(node));
    return progress() !== before;
  }

  /** One pass of the drain, in which an evicted pod ends at once. */
  #drain(machine, node, world) {
    const { name } = node.metadata;
    const terms = drainTermsOf(machine, this.fleet);
    if (machine.drain.stage === 'DRAIN_STAGE_CORDONING') {
      this.patchNode(name, cordonPatch(node, terms.cordon, this.now));
      return onCordoned(machine, world);
    }
    const plan = planEvictions(
      this.pods.filter(({ spec }) => spec.nodeName === name),
      node,
      machine,
      this.now,
    );
    if (plan.remaining.length > 0 && needsChecks(machine, world))
      return onChecked(machine, plan.createdUntil, world);
    const found = { node, leaving: [], refusals: [], volumes: [], podsCreatedUntil: plan.createdUntil };
    if (this.failing.includes('evict'))
      return onDrainPass(
        machine,
        { ...found, refusals: [{ cause: 'DRAIN_CAUSE_BUDGET', message: 'a pod' }] },
        world,
      );
    const going =
      plan.evict.length > 0 ? plan.evict : daemonsToEvict(plan, dueOf(machine, this.fleet).drains);
    this.evicted.push(
      ...going.map((pod) => [pod.metadata.labels.app, gracePeriodOf(pod, node, terms.maxGraceSeconds)]),
    );
    this.pods = this.pods.filter((pod) => !going.includes(pod));
    return onDrainPass(machine, { ...found, leaving: plan.evict.map(qualifiedName) }, world);
  }

  #remove(ref) {
    const name = this.machine(ref).node?.name;
    this.nodes = this.nodes.filter(({ metadata }) => metadata.name !== name);
    this.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
  }

  giveInstance(machine) {
    if (!machine.vm) this.provision(machine.ref, `i-${++this.#count}`);
    return this.machine(machine.ref);
  }

  refuse(name, errorClass = 'CAPACITY', code = 'InsufficientInstanceCapacity') {
    const failure = { step: 'STEP_LAUNCH', error: cloudError(errorClass, code), retryAt: this.now + 1000 };
    for (const { ref, vm } of this.members(name)) if (!vm) this.commit(ref, [event('stepFailed', failure)]);
  }

  /** Gives a ready Node to each Machine of the set that has none, or to the first `count`. */
  join(name, { count = Number.POSITIVE_INFINITY, gpuDriver = true } = {}) {
    const { vcpus, gpus } = this.set(name).size.capacity;
    const size = (millicpu, gib) => ({
      cpu: `${millicpu}m`,
      memory: `${gib}Gi`,
      pods: '110',
      ...(gpus && gpuDriver && { 'nvidia.com/gpu': `${gpus}` }),
    });
    return this.members(name)
      .filter(({ node }) => !node)
      .slice(0, count)
      .map((member) => {
        const { ref, spec, vm } = this.giveInstance(member);
        const labels = {
          'kubernetes.io/hostname': ref.name,
          ...expectedNodeOf(spec.providerSpec.value).labels,
          ...spec.metadata?.labels,
        };
        const metadata = this.meta(ref.name, {
          labels,
          annotations: { 'machine.openshift.io/machine': `${NAMESPACE}/${ref.name}` },
        });
        const status = {
          capacity: size(vcpus * 1000, vcpus * 4),
          allocatable: size(vcpus * 1000 - 500, vcpus * 4 - 1),
          conditions: [{ type: 'Ready', status: 'True' }],
        };
        this.nodes.push({
          metadata,
          spec: { providerID: vm.instance.providerId, taints: spec.taints },
          status,
        });
        this.commit(ref, [
          event('nodeLinked', { name: ref.name, uid: metadata.uid }),
          event('nodeReadinessChanged', { ready: true, since: this.now }),
        ]);
        return ref.name;
      });
  }

  /** The Node stops being ready, and the controller records it. */
  silence(name, status = 'Unknown') {
    this.patchNode(name, { status: { conditions: [{ type: 'Ready', status }] } });
    const [{ ref }] = this.fleet.linkedTo(name);
    this.commit(ref, [event('nodeReadinessChanged', { ready: false, since: this.now })]);
  }

  meta(name, rest = {}) {
    return {
      name,
      uid: `uid-${++this.#count}`,
      resourceVersion: '1',
      creationTimestamp: new Date(this.now).toISOString(),
      ...rest,
    };
  }

  /** Objects are replaced and never changed, as an informer's are. */
  patchNode(name, { metadata = {}, spec = {}, status = {} }) {
    const node = this.node(name);
    const annotations = Object.fromEntries(
      Object.entries({ ...node.metadata.annotations, ...metadata.annotations }).filter(
        ([, value]) => value !== null,
      ),
    );
    const given = Object.fromEntries(Object.entries(spec).filter(([, value]) => value !== undefined));
    const next = {
      metadata: { ...node.metadata, ...metadata, annotations },
      spec: { ...node.spec, ...given },
      status: { ...node.status, ...status },
    };
    this.nodes = this.nodes.with(this.nodes.indexOf(node), next);
  }

  /** Unschedulable, unless `on` names a Node. */
  addPods(
    count,
    cpu,
    { app = 'web', on = undefined, requests = {}, spec = {}, metadata = {}, owner = 'ReplicaSet' } = {},
  ) {
    const ownerReferences = owner ? [{ kind: owner, name: app, controller: true }] : [];
    const added = Array.from({ length: count }, () => ({
      metadata: this.meta(`${app}-${++this.#count}`, {
        namespace: 'shop',
        labels: { app },
        ownerReferences,
        ...metadata,
      }),
      spec: {
        nodeName: on,
        containers: [{ resources: { requests: { cpu: `${cpu}`, ...requests } } }],
        ...spec,
      },
      status: on ? { phase: 'Running' } : UNSCHEDULABLE,
    }));
    this.pods = [...this.pods, ...added];
    return added;
  }

  snapshot() {
    const inspect = ({ name, stage }) => [
      name,
      { node: this.node(name), pods: this.pods.filter(({ spec }) => spec.nodeName === name), stage },
    ];
    const cluster = {
      ...this,
      uid: 'cluster',
      hasController: (_kind, _namespace, name) => !this.missingControllers.includes(name),
      inspections: new Map(nodesBeingRemoved(this.fleet).map(inspect)),
    };
    const { fleet, now, observeOnly } = this;
    const tuning = { scaleUpBackoff: 5 * MINUTE, scaleDownGrace: GRACE, schedulerPatience: this.patience };
    return {
      fleet,
      now,
      observeOnly,
      tuning,
      sightings: this.sightings,
      scheduler: this.scheduler,
      plans: this.plans,
      cluster: this.inView ? cluster : undefined,
      seed: `${++this.#count}`,
      scan: true,
    };
  }

  /** One decision, committed and carried out. */
  decide() {
    const decision = decide(this.snapshot());
    if (decision.complete) this.sightings = decision.sightings;
    if (decision.complete) this.plans = afterScan(this.plans, this.plans);
    this.events.push(...scalingEventsIn(decision.events));
    this.commit(AUTOSCALER_REF, decision.events);
    const effects = decision.effects.filter(({ type }) => !this.failing.includes(type));
    for (const effect of effects) this.#run(effect);
    this.effects.push(...effects);
    this.follow();
    return { ...decision, effects };
  }

  /** Lets time pass, then decides until nothing more happens. */
  after(ms = 0) {
    this.now += ms;
    for (let passes = 0; passes < 50; passes++) {
      const decision = this.decide();
      if (
        !this.control() &&
        decision.events.length === 0 &&
        decision.effects.every(({ type }) => type === 'tellPods')
      )
        return decision;
    }
    throw new Error('the autoscaler does not come to rest');
  }

  #run(effect) {
    if (effect.type === 'resize') {
      const { events, refusal } = decideResize(
        this.fleet.machineSet(effect.order.machineSet),
        effect.order,
        this.fleet,
      );
      if (refusal) throw new Error(refusal);
      this.commit(effect.order.machineSet, events);
    }
    if (effect.type === 'reportLinking')
      this.commit(effect.machineSet, decideLinking(this.fleet.machineSet(effect.machineSet), effect.problem));
    if (effect.type === 'reportHeadroom')
      this.commit(effect.headroom, [scalingEvent('headroomAssessed', effect.assessment)]);
    if (effect.type === 'plan')
      this.plans[effect.scope] = { ...solve(structuredClone(effect.problem)), key: effect.key, isNew: true };
    if (effect.type === 'relistNodes') this.nodesListedAt = this.now;
  }
}
