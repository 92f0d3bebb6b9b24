import type { StoredCommit } from '../../../../libs/eventlog/commits.js';
import { isReady, type KubeNode } from '../../../../libs/kube/objects.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { candidateNodes, machinesConcernedWith } from '../../node/link.js';
import type { World } from '../../shell/decision.js';
import { eventIn } from './commits.js';
import { type Explanation, explanation, point } from './point.js';

const LINK_EVENTS = ['nodeLinked', 'nodeLost', 'nodeDeleted'] as const;

/** A name can be reused, so a Node that exists is matched by more than its name. */
export function liveMachineOfNode(name: string, world: World): Machine | undefined {
  const node = world.cluster.node(name);
  if (node)
    return machinesConcernedWith(node, world.fleet).find((each) =>
      candidateNodes(each, world).includes(node),
    );
  const since = (machine: Machine) => machine.node?.readinessSince ?? 0;
  return world.fleet.linkedTo(name).sort((a, b) => since(b) - since(a))[0];
}

export function explainUnclaimed(node: KubeNode): Explanation {
  const { metadata, spec } = node;
  const summary = `Node ${metadata.name} is ${isReady(node) ? 'ready' : 'not ready'}, and belongs to no Machine.`;
  const why = spec.providerID ? `No Machine holds ${spec.providerID}` : 'It has no providerID';
  const advice = 'To have Drover manage it, apply a Machine with its providerID.';
  return explanation(summary, [point(`${why}, so Drover neither heals nor removes it.`, { advice })]);
}

/** Turns the explanation of a Machine into that of its Node. `own` are the Machine's commits. */
export function ofNode(
  name: string,
  exists: boolean,
  own: StoredCommit[],
  ofMachine: Explanation,
): Explanation {
  if (exists) return { ...ofMachine, summary: `Node ${name} belongs to a Machine. ${ofMachine.summary}` };
  const last = own.findLast((each) => LINK_EVENTS.some((type) => eventIn(each, type)));
  const at = timestamp(last?.commit.time ?? 0);
  const fate = eventIn(last, 'nodeDeleted')
    ? `was deleted by Drover at ${at}, along with its Machine`
    : eventIn(last, 'nodeLost')
      ? `was found deleted at ${at}, and not by Drover`
      : 'is not in view, and belonged to a Machine';
  return { ...ofMachine, healthy: false, summary: `Node ${name} ${fate}. ${ofMachine.summary}` };
}
