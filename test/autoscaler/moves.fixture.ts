// A story with prices, in which an evicted pod is made again and placed.

import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import { loadsOf } from '../../libs/model/queries/moves.js';
import { catalogCommit, sold } from '../../libs/model/queries/prices.fixture.js';
import { accountOfSet, priceOf } from '../../libs/model/queries/prices.js';
import { placeAsPlanned } from '../../libs/planner/loads.js';
import { OPTIMIZE_COST } from '../../libs/resources/autoscalers.js';
import { hostOf } from '../../libs/scheduler/host.js';
import { placeAll } from '../../libs/scheduler/move.js';
import { Simulation } from '../../libs/scheduler/simulation.js';
import { decideApply } from '../../services/machine-controller/commands/decide.js';
import { clusterAutoscaler } from '../support/autoscaling.js';
import { GRACE, MINUTE, ScalingStory } from './story.fixture.js';

/** The unneededTime. */
export const WAIT = 10 * MINUTE;

export class MovesStory extends ScalingStory {
  #types = {};

  constructor(spec = {}, on = true) {
    super();
    this.optimize(on, spec);
  }

  optimize(on, spec = {}) {
    const ref = { kind: 'ClusterAutoscaler', namespace: '', name: 'default', uid: 'default' };
    const manifest = clusterAutoscaler(spec);
    manifest.metadata.annotations = { [OPTIMIZE_COST]: `${on}` };
    this.commit(ref, decideApply(manifest, ref, true, this.world).events);
  }

  /** A set of ready Nodes, each with so many pods of one core. A core costs 5 cents unless `hourly` says otherwise. */
  addNodes(name, cpus, podCounts = [], { hourly = cpus * 0.05, spot = undefined, pod = {}, ...rest } = {}) {
    this.addSet(name, { cpus, replicas: podCounts.length, max: 30, ...rest });
    this.#types[`c${cpus}g0.large`] = sold(cpus, cpus * 4, hourly, { spot });
    this.readPrices();
    const names = this.join(name);
    names.forEach((on, index) => void this.addPods(podCounts[index], 1, { on, ...pod }));
    return names;
  }

  readPrices() {
    this.commit(...catalogCommit(accountOfSet(this.fleet.machineSets()[0]), this.#types));
  }

  get moves() {
    return autoscalerOf(this.fleet).moves;
  }

  get hourly() {
    return Number(
      this.fleet
        .machines()
        .reduce((sum, each) => sum + priceOf(this.fleet, each).hourly, 0)
        .toFixed(6),
    );
  }

  /** Finds the saving, and waits until it has stood for long enough. */
  ripen() {
    this.after(2 * MINUTE);
    this.after(WAIT);
  }

  /** Lets new Nodes join and drains go on, until no move is left. */
  carryOut(watch = () => {}) {
    for (let round = 0; round < 100 && this.moves.length > 0; round++) {
      for (const { ref } of this.fleet.machineSets()) this.join(ref.name);
      this.after(GRACE);
      watch();
    }
  }

  control() {
    const before = this.pods;
    const loads = this.granted.filter(Boolean).map((each) => loadsOf(each, this.fleet));
    const changed = super.control();
    const evicted = before.filter((pod) => !this.pods.includes(pod));
    if (evicted.length > 0) this.#schedule(evicted, loads.find(Boolean) ?? new Map());
    return changed;
  }

  #schedule(evicted, loads) {
    const simulation = new Simulation(this.surroundings);
    for (const node of this.nodes)
      simulation.addHost(
        hostOf(node),
        this.pods.filter(({ spec }) => spec.nodeName === node.metadata.name),
      );
    const placed = new Map();
    const [homeless] = placeAll(
      simulation,
      placeAsPlanned(simulation, evicted, loads, placed),
      undefined,
      placed,
    );
    if (homeless) throw new Error(`pod ${homeless.metadata.name} was evicted, and is pending`);
    const again = (pod) => ({ ...pod, spec: { ...pod.spec, nodeName: placed.get(pod) } });
    this.pods = [...this.pods, ...evicted.map(again)];
  }
}
