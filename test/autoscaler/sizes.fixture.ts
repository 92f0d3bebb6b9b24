// A story in which the cloud sells several sizes, and pods land where they were planned.
import { event } from '../../libs/model/common/events.js';
import { catalogCommit, sold } from '../../libs/model/queries/prices.fixture.js';
import { accountOfSet } from '../../libs/model/queries/prices.js';
import { loadOfMachine } from '../../libs/model/queries/sizes.js';
import { placeAsPlanned } from '../../libs/planner/loads.js';
import { hostOf } from '../../libs/scheduler/host.js';
import { placeAll } from '../../libs/scheduler/move.js';
import { Simulation } from '../../libs/scheduler/simulation.js';
import { explain } from '../../services/machine-controller/advice/explain/explain.js';
import { cloudError } from '../../services/machine-controller/shell/story.fixture.js';
import { MovesStory } from './moves.fixture.js';

/** A core of the series c has 2 GiB, and of m 4 GiB. */
export const TYPES = {
  'c.4': sold(4, 8, 0.16, { spot: 0.06 }),
  'c.8': sold(8, 16, 0.32, { spot: 0.12 }),
  'c.16': sold(16, 32, 0.64, { spot: 0.24 }),
  'm.4': sold(4, 16, 0.2, { spot: 0.065 }),
  'm.8': sold(8, 32, 0.4, { spot: 0.13 }),
  'm.16': sold(16, 64, 0.8, { spot: 0.26 }),
};

const typeOf = ({ spec }) => spec.providerSpec.value.instanceType;

export class SizesStory extends MovesStory {
  types = TYPES;

  constructor(spec = {}, optimizes = true) {
    super({ scaleDown: { enabled: false }, ...spec }, optimizes);
  }

  /** The template's type is m.4. Without patterns, the set has no other. */
  addPool(name, patterns, { type = 'm.4', spot = false, providerSpec = {}, annotations = {}, ...rest } = {}) {
    this.addSet(name, {
      cpus: this.types[type].vcpus,
      gpus: this.types[type].gpus,
      max: 30,
      providerSpec: { instanceType: type, ...(spot && { spotMarketOptions: {} }), ...providerSpec },
      annotations: { ...(patterns && { 'drover.dev/instance-types': patterns }), ...annotations },
      ...rest,
    });
    this.commit(...catalogCommit(accountOfSet(this.set(name)), this.types));
  }

  sizes = (name) => this.members(name).map(typeOf).sort();
  cores = (name) => this.sizes(name).reduce((sum, type) => sum + this.types[type].vcpus, 0);

  /** Refuses the Machines of one type that have no VM. */
  refuseType(type, errorClass = 'CAPACITY', code = 'InsufficientInstanceCapacity') {
    const failure = { step: 'STEP_LAUNCH', error: cloudError(errorClass, code), retryAt: this.now + 1000 };
    for (const machine of this.fleet.machines())
      if (!machine.vm && typeOf(machine) === type) this.commit(machine.ref, [event('stepFailed', failure)]);
  }

  /** Each Node offers its size less `reservedCores`, and less 1 GiB and the share `lost` of its memory. */
  arrive({ reservedCores = 0.5, lost = 0, gpuDriver = true } = {}) {
    for (const { ref } of this.fleet.machineSets()) {
      for (const name of this.join(ref.name)) {
        const { vcpus, memoryMib, gpus } = this.types[typeOf(this.fleet.linkedTo(name)[0])];
        const size = (cores, mib) => ({
          cpu: `${cores * 1000}m`,
          memory: `${Math.floor(mib)}Mi`,
          pods: '110',
          ...(gpus && gpuDriver && { 'nvidia.com/gpu': `${gpus}` }),
        });
        const memory = memoryMib * (1 - lost);
        const status = {
          capacity: size(vcpus, memory),
          allocatable: size(vcpus - reservedCores, memory - 1024),
        };
        this.patchNode(name, { status });
      }
    }
    this.#bind();
    this.after(1000);
  }

  get pending() {
    return this.pods.filter(({ spec }) => !spec.nodeName);
  }

  #bind() {
    const simulation = new Simulation(this.surroundings);
    const loads = new Map();
    for (const node of this.nodes) {
      const { name } = node.metadata;
      simulation.addHost(
        hostOf(node),
        this.pods.filter(({ spec }) => spec.nodeName === name),
      );
      loads.set(name, loadOfMachine(this.fleet.linkedTo(name)[0], this.fleet) ?? {});
    }
    const placed = new Map();
    placeAll(simulation, placeAsPlanned(simulation, this.pending, loads, placed), undefined, placed);
    this.pods = this.pods.map((pod) =>
      placed.has(pod)
        ? { ...pod, spec: { ...pod.spec, nodeName: placed.get(pod) }, status: { phase: 'Running' } }
        : pod,
    );
  }

  async told(kind, name, namespace) {
    const ports = {
      world: () => this.world,
      readPod: async () => this.pods.find(({ metadata }) => metadata.name === name),
    };
    const { points } = await explain({ kind, name, namespace, uid: '' }, ports);
    return points.map(({ text }) => text).join('\n');
  }
}
