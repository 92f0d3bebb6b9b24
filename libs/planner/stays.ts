import type { Pod } from '../kube/scheduling.js';
import { addFromTemplate } from '../scheduler/estimate.js';
import type { Rearrangement } from './rearrangement.js';
import type { Choice, PlannedNode, Stay } from './types.js';

/** Leaves hosts in the simulation. */
export function whyTheyStay<C extends Choice, N extends PlannedNode>(
  nodes: readonly N[],
  choices: readonly C[],
  { simulation, filled }: Rearrangement<C, N>,
): Map<string, Stay> {
  const probes = choices.map(({ template }, index) => {
    addFromTemplate(simulation, template, `probe/${index}`);
    return `probe/${index}`;
  });
  const hosts = [...probes.toReversed(), ...nodes.map(({ name }) => name)];
  const pods = nodes.flatMap(({ name, stays, pods }) =>
    stays === undefined && !filled.has(name) ? pods : [],
  );
  // Two hosts are enough to show that each pod has one besides its own.
  const hostsFor = new Map<Pod, string[]>();
  for (const alike of simulation.groupAlike(pods)) {
    const found: string[] = [];
    hosts.some((host) => simulation.admits(alike[0] as Pod, host) && found.push(host) > 1);
    for (const pod of alike) hostsFor.set(pod, found);
  }
  const why = ({ name, stays, pods }: N): Stay => {
    if (stays !== undefined) return { reason: 'blocked', detail: stays };
    if (filled.has(name)) return { reason: 'takesPods' };
    const pod = pods.find((each) => hostsFor.get(each)?.every((host) => host === name));
    return pod ? { reason: 'noPlace', pod } : { reason: 'noSaving' };
  };
  return new Map(nodes.map((node) => [node.name, why(node)]));
}
