// A Node's state, as the autoscaler counts it.

import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { conditionOf, isReady } from '../../../libs/kube/objects.js';
import type { Node } from '../../../libs/kube/scheduling.js';
import { isHeld } from '../../../libs/kube/steering.js';
import { isStartupTaint } from '../../../libs/kube/taints.js';
import type { SetRecord } from '../../../libs/model/autoscaler/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { expectedNodeOf } from '../../../libs/providers/expected-node.js';
import { type Host, hostOf } from '../../../libs/scheduler/host.js';
import { type Resources, resourcesOf } from '../../../libs/scheduler/resources.js';
import { Annotation, NodeLabel } from '../../../libs/schema/well-known.js';
import { MINUTE, type Options } from '../options.js';
import { type AcceleratorHint, acceleratorsIn, devicesIn } from './accelerators.js';
import { acceleratorsFromZero, hintedAccelerator, hintedLabels, offersDevicesByClaim } from './from-zero.js';

export const STARTUP_MS = 15 * MINUTE;
/** How long a pod waits for an agent to label a new Node, or to slice its GPUs. */
export const AGENTS_MS = 5 * MINUTE;

const UNREADY_TAINTS = ['not-ready', 'disk-pressure', 'network-unavailable'].map(
  (name) => `node.kubernetes.io/${name}`,
);
/** From the cloud's provider for Kubernetes. */
const SHUT_DOWN = 'node.cloudprovider.kubernetes.io/shutdown';

export type NodeState = 'ready' | 'notStarted' | 'unready' | 'suspended';

/** What a set's Node is yet to get when it first turns ready. */
export interface Expected extends AcceleratorHint {
  /** Its devices are offered to resource claims, and are no extended resource. */
  byClaim: boolean;
  devices: string[];
  labels: string[];
  /** The labels and devices of the model on which it was bought. */
  promised: string[];
  isWanted(key: string): boolean;
}

/** For a Machine of an earlier template, of which only the Node itself can tell. */
export const expectedOfAny = (set: MachineSet): Expected => ({
  ...hintedAccelerator(set),
  byClaim: offersDevicesByClaim(set),
  hasAny: false,
  devices: [],
  labels: [],
  promised: [],
  isWanted: () => false,
});

export function expectedOfPeer(
  set: MachineSet,
  shape: SetRecord['shape'],
  isWanted: Expected['isWanted'],
): Expected {
  const devices = devicesIn(resourcesOf(shape?.allocatable));
  const model = shape?.labels ?? expectedNodeOf(set.spec.template.spec.providerSpec.value).labels;
  return {
    ...expectedOfAny(set),
    ...hintedAccelerator(set),
    devices,
    labels: Object.keys(shape?.labels ?? {}),
    promised: [
      ...devices,
      ...Object.keys({
        ...model,
        ...hintedLabels(set),
        ...(!offersDevicesByClaim(set) && unseenAccelerators(set, shape)),
      }),
    ],
    isWanted,
  };
}

/** Those that the manifest promises, if no Node has offered any. A driver that never loaded must not teach that for good. */
export function unseenAccelerators(set: MachineSet, shape: SetRecord['shape']): Resources | undefined {
  const hint = hintedAccelerator(set);
  const seen =
    shape && (!hint.hasAny || acceleratorsIn(resourcesOf(shape.allocatable), shape.labels, hint).length > 0);
  return seen ? undefined : acceleratorsFromZero(set);
}

export const ageOf = ({ metadata }: Node, now: number) => now - Date.parse(metadata.creationTimestamp);

/** Its Node has been ready for long enough that agents have labelled it. */
export const hasSettled = ({ node }: Machine, now: number) => now - (node?.readinessSince ?? now) >= MINUTE;

const NOT_RUNNING: Lifecycle[] = [Lifecycle.STOPPED, Lifecycle.TERMINATING, Lifecycle.GONE];

export const hasStopped = ({ vm }: Machine) =>
  vm !== undefined && (vm.lost || NOT_RUNNING.includes(vm.instance.lifecycle));

const hasStartupTaint = (node: Node, { startupTaints }: Options) =>
  hostOf(node).taints.some((taint) => isStartupTaint(taint, startupTaints));

const offersAccelerator = ({ allocatable, labels }: Host, expected?: Expected) =>
  acceleratorsIn(allocatable, labels, expected).length > 0;

/** It has a startup taint, or an accelerator that it does not offer yet. */
export function isUnfinished(node: Node, expected: Expected | undefined, options: Options): boolean {
  const host = hostOf(node);
  return (
    hasStartupTaint(node, options) ||
    (NodeLabel.accelerator in host.labels && !expected?.byClaim && !offersAccelerator(host, expected))
  );
}

function isSound(node: Node): boolean {
  return (
    isReady(node) &&
    ['DiskPressure', 'NetworkUnavailable'].every((type) => conditionOf(node, type)?.status !== 'True') &&
    !hostOf(node).taints.some(({ key }) => UNREADY_TAINTS.includes(key))
  );
}

export const takesPodsOnceOpen = (node: Node, options: Options) =>
  isSound(node) && !isUnfinished(node, undefined, options);

/** The cloud's word can be a minute old, so a Node that is ready outweighs it. */
export function isPoweredOff(node: Node, machine: Machine | undefined): boolean {
  if (isReady(node)) return false;
  return (
    (machine !== undefined && hasStopped(machine)) || hostOf(node).taints.some(({ key }) => key === SHUT_DOWN)
  );
}

/** However new it is, no pod should wait for it. */
export function hasBrokenDown(node: Node, machine: Machine | undefined): boolean {
  const relapsed = machine?.node?.wasEverReady && !machine.node.ready && !isReady(node);
  return relapsed || conditionOf(node, 'Ready')?.status === 'Unknown' || isPoweredOff(node, machine);
}

/** `member` is given for a Node of a set. */
export function nodeStateOf(
  node: Node,
  member: { machine: Machine; expected: Expected } | undefined,
  options: Options,
  now: number,
): NodeState {
  if (conditionOf(node, 'Suspended')?.status === 'True') return 'suspended';
  const ready = isSound(node) && !isUnfinished(node, member?.expected, options);
  if (ageOf(node, now) >= STARTUP_MS) return ready ? 'ready' : 'unready';
  if (!ready) return hasBrokenDown(node, member?.machine) ? 'unready' : 'notStarted';
  if (isHeld(node)) return 'notStarted';
  if (!member) return 'ready';
  const isAwaited = ageOf(node, now) < AGENTS_MS && owesPods(node, member.expected);
  return !isAwaited && isComplete(node, member.expected, hasSettled(member.machine, now))
    ? 'ready'
    : 'notStarted';
}

/** A disk driver's labels, a GPU's labels and its slices all come after the Node has turned ready. */
function owesPods(node: Node, { promised, isWanted }: Expected): boolean {
  const { labels, allocatable } = hostOf(node);
  return promised.some((key) => !(key in labels) && !allocatable[key] && isWanted(key));
}

function isComplete(node: Node, expected: Expected, settled: boolean): boolean {
  const host = hostOf(node);
  const devices = devicesIn(host.allocatable);
  const lacks = (name: string) => !devices.includes(name);
  // A Node that offers what the others did not is set up otherwise, and is not late.
  const differs = expected.devices.length > 0 && devices.some((name) => !expected.devices.includes(name));
  return (
    // The annotation comes with the Machine's labels and taints, just after the Node registers.
    node.metadata.annotations?.[Annotation.machine] !== undefined &&
    (!expected.hasAny || offersAccelerator(host, expected)) &&
    (differs || !expected.devices.some(lacks)) &&
    (settled || expected.labels.every((key) => key in host.labels))
  );
}

/**
 * Whether a Node that is not ready hints at a fault of the whole cluster. One whose VM is off has a known
 * cause, and one that only lacks its accelerator is its set's trouble.
 */
export function troublesCluster(
  node: Node,
  machine: Machine | undefined,
  options: Options,
  now: number,
): boolean {
  return (
    ageOf(node, now) >= STARTUP_MS &&
    !isPoweredOff(node, machine) &&
    (!isSound(node) || hasStartupTaint(node, options))
  );
}

/** A few broken Nodes are normal. So many mean a fault that more Nodes, or fewer, would not mend. */
export function tooManyUnready(unready: number, all: number): boolean {
  return unready > 3 && unready > 0.45 * all;
}
