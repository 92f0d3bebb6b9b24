// A set's sizes: those that it has or had, and an estimate for any other.

import type { Node } from '../../../libs/kube/scheduling.js';
import type { Absence, SetRecord } from '../../../libs/model/autoscaler/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { instanceTypeIn } from '../../../libs/model/machine-set/chosen-size.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { accountOfSet, priceBookOf } from '../../../libs/model/queries/prices.js';
import { obtain } from '../../../libs/scheduler/memo.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { World } from '../world.js';
import { absenceOf } from './absence.js';
import { estimatesFor, type Templates } from './estimates.js';
import { extrapolateShape, extrapolateSize, type Witness } from './extrapolation.js';
import { learnedCapacityOf } from './from-zero.js';
import type { Member } from './members.js';
import { ageOf, STARTUP_MS } from './nodes.js';
import { judgeTaints, remembersTaints } from './set-taints.js';
import type { Shape } from './shape.js';
import { type SizeState, sizeStateOf } from './size.js';
import { sizedSet, sizeNameOf, sizeNameOfMachine } from './sized-set.js';
import { type NodeTemplate, placeOf, type TemplateContext, templateOf } from './template.js';

interface Evidence {
  machines: Machine[];
  nodes: ReadonlyMap<string, Node>;
  record: SetRecord | undefined;
  templateKey: string;
  provisionTime: number;
  isAutoscaled: boolean;
}

/** Sizes go by `sizeNameOf`. */
export class Sizes {
  readonly set: MachineSet;
  readonly record: SetRecord | undefined;
  readonly templateKey: string;
  readonly members: Member[];
  /** It may not be in the log yet. */
  readonly absence: Absence | undefined;
  readonly witnesses: Witness[];
  readonly #evidence: Evidence;
  readonly #world: World;
  readonly #context: TemplateContext;
  readonly #sets = new Map<string, MachineSet>();
  readonly #states = new Map<string, SizeState>();
  readonly #templates: Templates = new Map();
  #estimates: Templates | undefined;

  constructor(set: MachineSet, evidence: Evidence, world: World, context: TemplateContext) {
    this.set = set;
    this.record = evidence.record;
    this.templateKey = evidence.templateKey;
    this.#evidence = evidence;
    this.#world = world;
    this.#context = context;
    const { machines, record } = evidence;
    const bySize = groupBy(machines, (machine) => sizeNameOfMachine(machine, set));
    const names = [...new Set(['', ...bySize.keys(), ...Object.keys(record?.shapes ?? {})])];
    const earlier = names.flatMap((name) => this.#witness(name, this.recorded(name)));
    for (const name of names)
      this.#states.set(name, this.#judge(name, bySize.get(name) ?? [], bySize.has(name) ? earlier : []));
    const judged = [...this.#states.values()].flatMap(({ members }) => members);
    const byMachine = new Map(judged.map((member) => [member.machine, member]));
    this.members = machines.flatMap((machine) => byMachine.get(machine) ?? []);
    this.witnesses = [...this.#states].flatMap(([name, { seen }]) =>
      this.#witness(name, seen ?? this.recorded(name)),
    );
    this.absence = evidence.isAutoscaled ? this.#absence() : undefined;
  }

  /** The shapes of its real Nodes. */
  seen(): [name: string, shape: Shape][] {
    return [...this.#states].flatMap(([name, { seen }]) => (seen ? [[name, seen]] : []));
  }

  recorded(name: string): Shape | undefined {
    const { record, templateKey } = this;
    const shape = name ? record?.shapes[name] : record?.shape;
    return shape?.templateKey === templateKey ? shape : undefined;
  }

  /** An empty type is the template's. Undefined while its size is unknown. */
  templateOf(instanceType: string): NodeTemplate | undefined {
    const name = sizeNameOf(instanceType, this.set);
    const templates = this.#states.has(name) ? this.#templates : this.#keptEstimates();
    if (!templates.has(name)) templates.set(name, this.#template(name));
    return templates.get(name);
  }

  templateOfMachine(machine: Machine): NodeTemplate | undefined {
    return this.templateOf(sizeNameOfMachine(machine, this.set));
  }

  #template(name: string): NodeTemplate | undefined {
    const set = this.#sized(name);
    const own = this.#states.get(name);
    const shape = own?.seen ?? this.recorded(name) ?? this.#estimate(name, this.witnesses);
    const state = own && (own.peers.length > 0 || this.recorded(name)) ? own : this.#withoutNodes(set, shape);
    const absent = this.#absent();
    const template = templateOf(set, { ...state, shape, members: this.members, absent }, this.#context);
    const nominal = learnedCapacityOf(set);
    if (shape || !template || !nominal) return template;
    const others = this.#anyWitnesses();
    if (others.length === 0) return template;
    const { capacity, allocatable } = extrapolateSize(nominal, others);
    const host = { ...template.host, allocatable: { ...template.host.allocatable, ...allocatable } };
    return { ...template, host, capacity: { ...template.capacity, ...capacity } };
  }

  /** Whatever `#template` reads for a size that has no state must be among these inputs. */
  #keptEstimates(): Templates {
    const { set, record, members } = this;
    const { fleet, now } = this.#world;
    const { options, daemonSets, usualPods, usualVolumeLimits } = this.#context;
    this.#estimates ??= estimatesFor(set, [
      set.spec.template,
      priceBookOf(fleet, accountOfSet(set)),
      JSON.stringify([set.annotations, set.size, placeOf(members), this.#absent()]),
      JSON.stringify([this.witnesses.length, this.#anyWitnesses()]),
      JSON.stringify([options.startupTaints, usualPods, [...usualVolumeLimits]]),
      remembersTaints({ order: record?.order }, now),
      ...daemonSets,
    ]);
    return this.#estimates;
  }

  /** Another set's kubelets may be set up otherwise, but they tell more than a rule of thumb. */
  #anyWitnesses(): Witness[] {
    return this.witnesses.length > 0 ? this.witnesses : this.#context.witnessesFor(this.set);
  }

  #absent(): string[] {
    return this.absence && this.absence.until > this.#world.now ? this.absence.keys : [];
  }

  /** Much quicker than `#judge`, for there can be hundreds of such sizes. */
  #withoutNodes(set: MachineSet, shape: Shape | undefined) {
    const { podsByNode, options } = this.#context;
    const { lasting, lifted } = judgeTaints(set, {
      peers: [],
      record: { order: this.record?.order, shape },
      podsByNode,
      startupTaints: options.startupTaints,
      provisionTime: this.#evidence.provisionTime,
      now: this.#world.now,
    });
    return { samples: [], taints: lasting, liftedTaints: lifted };
  }

  #judge(name: string, machines: Machine[], witnesses: Witness[]): SizeState {
    const remembered = this.recorded(name) ?? this.#estimate(name, witnesses);
    return sizeStateOf(
      this.#sized(name),
      { ...this.#evidence, machines, remembered },
      this.#world,
      this.#context,
    );
  }

  #estimate(name: string, witnesses: Witness[]): Shape | undefined {
    const nominal = witnesses.length > 0 && learnedCapacityOf(this.#sized(name));
    return nominal ? extrapolateShape(this.#typeOf(name), nominal, witnesses) : undefined;
  }

  #witness(name: string, shape: Shape | undefined): Witness | [] {
    const nominal = shape && learnedCapacityOf(this.#sized(name));
    return shape && nominal ? { instanceType: this.#typeOf(name), nominal, shape } : [];
  }

  #typeOf(name: string): string {
    return name || instanceTypeIn(this.set.spec.template.spec.providerSpec.value);
  }

  #sized(name: string): MachineSet {
    if (!name) return this.set;
    return obtain(this.#sets, name, () =>
      sizedSet(this.set, name, priceBookOf(this.#world.fleet, accountOfSet(this.set)).shapeOf(name)),
    );
  }

  /** One for the whole set, or each size with GPUs would be tried in turn. Newer Nodes without GPUs must not hide those. */
  #absence(): Absence | undefined {
    const { record, templateKey } = this;
    const { now } = this.#world;
    const all = [...this.#states]
      .flatMap(([name, { peers, promised }]) => peers.map((peer) => ({ ...peer, name, promised })))
      .sort((a, b) => b.machine.createdAt - a.machine.createdAt);
    const withGpus = all.filter(({ name }) => learnedCapacityOf(this.#sized(name))?.gpus);
    const peers = withGpus.some(({ node }) => ageOf(node, now) < 2 * STARTUP_MS) ? withGpus : all;
    return absenceOf(record?.absence, { peers, members: this.members, templateKey, now });
  }
}
