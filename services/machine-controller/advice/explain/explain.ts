// Reads what an explanation needs. The words come from pure functions of the state and these reads.

import { ServerError, Status } from 'nice-grpc';
import type { StoredCommit } from '../../../../libs/eventlog/commits.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import type { Pod } from '../../../../libs/kube/scheduling.js';
import { resourceOf } from '../../../../libs/model/fleet/evolve.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Aggregate, StateOf } from '../../../../libs/model/fleet/kinds.js';
import type { KindName } from '../../../../libs/resources/kinds.js';
import { DNS_LABEL, DNS_SUBDOMAIN } from '../../../../libs/schema/names.js';
import { UserError } from '../../../../libs/util/errors.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import type { WaitingRequest } from '../../certificates/waiting.js';
import type { ReadCommits } from '../../commands/history.js';
import { label, normalize } from '../../commands/requests.js';
import type { World } from '../../shell/decision.js';
import { explainClusterAutoscaler, explainMachineAutoscaler } from './autoscalers.js';
import { explainBudget } from './budget.js';
import type { WorldWithRequests } from './certificates.js';
import { explainHeadroom } from './headroom.js';
import { explainHealthCheck } from './health-check.js';
import { explainInfrastructure } from './infrastructure.js';
import { explainMachine } from './machine.js';
import { explainMachineSet } from './machine-set.js';
import { explainNetwork } from './network.js';
import { explainUnclaimed, liveMachineOfNode, ofNode } from './node.js';
import { explainPod } from './pod.js';
import type { Explanation } from './point.js';
import { explainPriceList } from './price-list.js';
import { explainRemoved, removalOf, type SetBehind, setBehind } from './removal.js';

type Explainer<Name extends KindName> = (state: StateOf<Name>, world: World) => Explanation;

const EXPLAINERS: { [Name in KindName]: Explainer<Name> } = {
  Machine: explainMachine,
  MachineSet: explainMachineSet,
  Network: (network, { fleet }) => explainNetwork(network, fleet),
  MachineDisruptionBudget: explainBudget,
  Headroom: explainHeadroom,
  PriceList: explainPriceList,
  MachineHealthCheck: explainHealthCheck,
  MachineAutoscaler: explainMachineAutoscaler,
  ClusterAutoscaler: explainClusterAutoscaler,
  Infrastructure: explainInfrastructure,
};

/** In commits of the whole log. */
const FIRST_LOOK_BACK = 1000;

const OWN_KINDS = Object.keys(EXPLAINERS);

export interface Sources {
  world(): World;
  readCommits: ReadCommits;
  readPod(namespace: string, name: string): Promise<Pod | undefined>;
  /** Undefined if they cannot be read. */
  readRequests?(): Promise<WaitingRequest[] | undefined>;
}

export async function explain(object: ObjectRef, sources: Sources): Promise<Explanation> {
  const { kind, name, namespace } = object;
  if (OWN_KINDS.includes(kind)) return explainObject(normalize(object), sources);
  if (kind !== 'Node' && kind !== 'Pod')
    throw new UserError(`only a ${OWN_KINDS.join(', ')}, Node or Pod can be explained, not the kind ${kind}`);
  if (!DNS_SUBDOMAIN.pattern.test(name)) throw new UserError(`a ${kind}'s name is ${DNS_SUBDOMAIN.expected}`);
  return kind === 'Node'
    ? explainNode(name, sources)
    : explainPodNamed(namespace || 'default', name, sources);
}

async function explainObject(ref: ObjectRef, sources: Sources): Promise<Explanation> {
  const world = await worldWithRequests(sources);
  const live = world.fleet.get(ref);
  // Before any read, during which the fleet moves on.
  const present = live && explainLive(live, world);
  if (present && !resourceOf(live)?.deletion) return present;

  const own = await commitsOf(live?.state.ref ?? ref, sources);
  if (!present && own.length === 0) throw notFound(label(ref), world.fleet);
  const set = setBehind(own);
  const trail = { own, ofSet: set ? await lastCommitsOf(set, sources) : [] };
  return present
    ? { ...present, removal: removalOf(trail, world.fleet) }
    : explainRemoved(ref, trail, world.fleet);
}

async function worldWithRequests({ world, readRequests }: Sources): Promise<WorldWithRequests> {
  const requests = await readRequests?.();
  return { ...world(), requests };
}

export function explainLive({ state }: Aggregate, world: World): Explanation {
  const explainer = EXPLAINERS[state.ref.kind as KindName] as Explainer<KindName>;
  return explainer(state as StateOf<KindName>, world);
}

async function explainNode(name: string, sources: Sources): Promise<Explanation> {
  const world = sources.world();
  const node = world.cluster.node(name);
  let machine = liveMachineOfNode(name, world)?.ref;
  if (node && !machine) {
    if (world.cluster.fresh) return explainUnclaimed(node);
    throw outOfView(name);
  }
  machine ??= world.fleet.formerlyLinkedTo(name);
  if (!machine) throw world.cluster.fresh ? notFound(`nodes "${name}"`, world.fleet) : outOfView(name);
  const own = node ? [] : await commitsOf(machine, sources);
  return ofNode(name, node !== undefined, own, await explainObject(machine, sources));
}

async function explainPodNamed(namespace: string, name: string, sources: Sources): Promise<Explanation> {
  if (!DNS_LABEL.pattern.test(namespace)) throw new UserError(`a namespace is ${DNS_LABEL.expected}`);
  const pod = await sources.readPod(namespace, name);
  if (!pod) throw new ServerError(Status.NOT_FOUND, `pods "${name}" not found in namespace ${namespace}`);
  return explainPod(pod, await worldWithRequests(sources));
}

/** With no uid, those of the last object that had the name. */
async function commitsOf(ref: ObjectRef, { world, readCommits }: Sources): Promise<StoredCommit[]> {
  const { fleet } = world();
  const commits: StoredCommit[] = [];
  for await (const stored of readCommits(ref))
    if (stored.sequence > fleet.horizon.sequence && !fleet.isVoid(stored.sequence)) commits.push(stored);
  const uid = ref.uid || commits.at(-1)?.commit.object?.uid;
  return commits.filter(({ commit }) => commit.object?.uid === uid);
}

/** A busy set has tens of thousands, so they are read backwards, in ever longer stretches. */
async function lastCommitsOf({ set, before, suffice }: SetBehind, sources: Sources): Promise<StoredCommit[]> {
  const { fleet } = sources.world();
  let commits: StoredCommit[] = [];
  for (let [end, length] = [before - 1, FIRST_LOOK_BACK]; end > fleet.horizon.sequence; length *= 4) {
    if (suffice(commits)) break;
    const after = Math.max(fleet.horizon.sequence, end - length);
    const earlier: StoredCommit[] = [];
    for await (const stored of sources.readCommits(set, after)) {
      const { commit, sequence } = stored;
      if (sequence > end) break;
      if (sequence > after && commit.object?.uid === set.uid && !fleet.isVoid(sequence)) earlier.push(stored);
    }
    [commits, end] = [[...earlier, ...commits], after];
  }
  return commits;
}

function outOfView(node: string): ServerError {
  const message = `no Machine has the Node "${node}", and the cluster's Nodes cannot be read: no cluster is attached, or its API is out of reach`;
  return new ServerError(Status.FAILED_PRECONDITION, message);
}

function notFound(what: string, { horizon }: Fleet): ServerError {
  const unknown = `; if it was deleted before ${timestamp(horizon.time)}, that history has been compacted`;
  return new ServerError(Status.NOT_FOUND, `${what} not found${horizon.sequence > 0 ? unknown : ''}`);
}
