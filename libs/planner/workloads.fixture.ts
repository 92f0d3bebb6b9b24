// Workloads and instance types for tests and benchmarks, and a cluster that does just what the planner says.
import type { Pod, PodSpec } from '../kube/scheduling.js';
import { Dice } from '../scheduler/dice.fixture.js';
import { addFromTemplate } from '../scheduler/estimate.js';
import {
  awayFrom,
  HOSTNAME,
  host,
  pod,
  requesting,
  spread,
  surroundingsOf,
  ZONE,
} from '../scheduler/objects.fixture.js';
import { Simulation } from '../scheduler/simulation.js';
import type { Choice, Move, NewNode, PlannedNode } from './types.js';

interface Requests {
  name: string;
  cpu: string;
  memory: string;
}

export interface Deployment extends Requests {
  peak: number;
  trough: number;
  spread?: 'zone' | 'hostAntiAffinity';
  maxUnavailable?: number;
}

export interface Workload {
  daemonSets: Requests[];
  deployments: Deployment[];
}

export interface InstanceType {
  name: string;
  cores: number;
  gib: number;
  hourly: number;
}

export const ZONES = ['zone-a', 'zone-b', 'zone-c'];

const DAEMONS: Requests[] = [{ name: 'agent', cpu: '150m', memory: '256Mi' }];

/** Made-up prices: three ratios of memory, in seven sizes. */
export const TYPES: InstanceType[] = [
  { family: 'compute', gibPerCore: 2, perCore: 0.04 },
  { family: 'general', gibPerCore: 4, perCore: 0.046 },
  { family: 'memory', gibPerCore: 8, perCore: 0.06 },
].flatMap(({ family, gibPerCore, perCore }) =>
  [2, 4, 8, 16, 32, 48, 64].map((cores) => ({
    name: `${family}-${cores}`,
    cores,
    gib: cores * gibPerCore,
    hourly: cores * perCore,
  })),
);

/** A Node offers its size less 500m and 1 GiB, as the simulator's do. */
export function choicesOf(types = TYPES, daemons = DAEMONS, zones = ZONES): Choice[] {
  const pods = daemons.map(({ name, cpu, memory }) => pod(requesting({ cpu, memory }), { name }));
  return zones.flatMap((zone) =>
    types.map(({ name, cores, gib, hourly }): Choice => {
      const allocatable = { cpu: cores * 1000 - 500, memory: (gib - 1) * 2 ** 30, pods: 250 };
      const labels = { [ZONE]: zone, 'node.kubernetes.io/instance-type': name };
      return {
        id: `${zone}/${name}`,
        market: 'on-demand',
        hourly,
        template: { host: host(name, labels, { allocatable }), pods },
      };
    }),
  );
}

export function specOf({ name, cpu, memory, spread: rule }: Omit<Deployment, 'peak' | 'trough'>): PodSpec {
  return {
    ...requesting({ cpu, memory }),
    ...(rule === 'zone' && spread(name, ZONE)),
    ...(rule === 'hostAntiAffinity' && awayFrom(name, HOSTNAME)),
  };
}

export const replicas = (app: string, count: number, spec: PodSpec): Pod[] =>
  Array.from({ length: count }, (_, index) => pod(spec, { name: `${app}-${index}`, labels: { app } }));

export const podsAtPeak = ({ deployments }: Workload): Pod[] =>
  deployments.flatMap((each) => replicas(each.name, each.peak, specOf(each)));

const SORTS = {
  web: {
    count: 16,
    cpu: [100, 200, 250, 300, 500, 750, 1000],
    mibPerCore: [1024, 2048, 2048, 4096],
    most: 20,
  },
  mixed: {
    count: 8,
    cpu: [500, 1000, 2000, 3000, 4000],
    mibPerCore: [512, 1024, 2048, 8192, 12288],
    most: 16,
  },
  batch: {
    count: 7,
    cpu: [6000, 8000, 11400, 12500, 18700, 24000, 32000],
    mibPerCore: [1536, 3000, 4096],
    most: 14,
  },
};

export function generatedWorkload(sort: keyof typeof SORTS, seed: string): Workload {
  const dice = new Dice(`${sort}/${seed}`);
  const { count, cpu, mibPerCore, most } = SORTS[sort];
  const deployments = Array.from({ length: count }, (_, index): Deployment => {
    const millicores = dice.pick(cpu);
    const rule =
      sort === 'batch' ? undefined : dice.pick([...Array(5), 'zone', 'zone', 'hostAntiAffinity'] as const);
    const peak = 2 + dice.roll(rule === 'hostAntiAffinity' ? 4 : most);
    return {
      name: `${sort}-${index}`,
      cpu: `${millicores}m`,
      memory: `${Math.round((millicores * dice.pick(mibPerCore)) / 1000)}Mi`,
      peak,
      trough: Math.ceil((peak * (20 + dice.roll(35))) / 100),
      spread: rule,
      maxUnavailable: sort === 'batch' ? undefined : dice.maybe(50, 1 + dice.roll(2)),
    };
  });
  return { daemonSets: DAEMONS, deployments };
}

export class PaperCluster {
  nodes: NewNode<Choice>[] = [];
  private serial = 0;

  get hourly(): number {
    return this.nodes.reduce((sum, { choice }) => sum + choice.hourly, 0);
  }

  add(choice: Choice, pods: Pod[]): string {
    const name = `node-${this.serial++}`;
    this.nodes.push({ name, choice, pods: [...pods] });
    return name;
  }

  view(): { simulation: Simulation; nodes: PlannedNode[] } {
    const simulation = new Simulation(surroundingsOf());
    for (const { name, choice, pods } of this.nodes) {
      addFromTemplate(simulation, choice.template, name);
      for (const each of pods) simulation.place(each, name);
    }
    const nodes = this.nodes.map(({ name, pods, choice: { hourly, steadyHourly } }) => ({
      name,
      pods,
      hourly,
      steadyHourly,
    }));
    return { simulation, nodes };
  }

  carryOut({ remove, add, placements }: Move<Choice>): void {
    this.nodes = this.nodes.filter(({ name }) => !remove.includes(name));
    for (const [each, name] of placements) this.nodes.find((node) => node.name === name)?.pods.push(each);
    for (const { choice, pods } of add) this.add(choice, pods);
  }

  /** As a ReplicaSet does, takes pods from the Nodes that have the most of them. */
  scaleToTrough({ deployments }: Workload): void {
    for (const { name, peak, trough } of deployments) {
      const ranked = this.nodes.flatMap(({ pods }) => {
        const own = pods.filter(({ metadata }) => metadata.labels?.app === name);
        return own.map((each) => ({ each, rank: own.length }));
      });
      const gone = new Set(
        ranked
          .sort((a, b) => b.rank - a.rank)
          .slice(0, peak - trough)
          .map(({ each }) => each),
      );
      for (const node of this.nodes) node.pods = node.pods.filter((each) => !gone.has(each));
    }
  }
}

/** Families that differ in memory and price, in ten sizes each. */
export function manyTypes(count: number): InstanceType[] {
  const dice = new Dice('types');
  const families = Array.from({ length: count / 10 }, () => {
    const gibPerCore = dice.pick([2, 4, 4, 8, 16]);
    return { gibPerCore, perCore: (0.033 + 0.003 * gibPerCore) * (1 + dice.roll(600) / 1000) };
  });
  return families.flatMap(({ gibPerCore, perCore }, family) =>
    [2, 4, 8, 16, 32, 48, 64, 96, 128, 192].map((cores) => ({
      name: `family-${family}-${cores}`,
      cores,
      gib: cores * gibPerCore,
      hourly: cores * perCore,
    })),
  );
}

/** Nodes of 16 and 32 cores that are about half used, by Deployments of 50 pods each. */
export function halfUsedCluster(choices: Choice[], nodes: number, pods: number): PaperCluster {
  const dice = new Dice('cluster');
  const cluster = new PaperCluster();
  const sized = choices.filter(({ id }) => /-(16|32)$/.test(id));
  for (let index = 0; index < nodes; index++)
    cluster.add(dice.pick(sized.filter(({ id }) => id.startsWith(ZONES[index % ZONES.length] ?? ''))), []);
  let next = 0;
  for (let app = 0; app < pods / 50; app++) {
    const name = `app-${app}`;
    const size = { cpu: `${50 + 25 * dice.roll(24)}m`, memory: `${128 + 64 * dice.roll(20)}Mi` };
    const rule = (['zone', 'hostAntiAffinity'] as const)[app % 10];
    for (const each of replicas(name, 50, specOf({ name, ...size, spread: rule })))
      cluster.nodes[next++ % nodes]?.pods.push(each);
  }
  return cluster;
}
