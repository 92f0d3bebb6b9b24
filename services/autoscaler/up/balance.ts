// Spreads a scale-up over similar sets.

import { CLOUDS } from '../../../libs/providers/clouds.js';
import { expectedNodeOf } from '../../../libs/providers/expected-node.js';
import { patternsOf } from '../../../libs/resources/instance-types.js';
import { type Resources, totalRequest } from '../../../libs/scheduler/resources.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import { jsonEqual } from '../../../libs/util/json.js';
import type { Options } from '../options.js';
import type { Group } from '../state/groups.js';
import type { NodeTemplate } from '../state/template.js';
import type { Offer } from './expanders.js';
import type { Growth } from './growth.js';

const MEMORY_TOLERANCE = 0.015;
const ROOM_TOLERANCE = 0.05;

const IGNORED_LABELS = [
  NodeLabel.hostname,
  ...['topology.kubernetes.io', 'failure-domain.beta.kubernetes.io'].flatMap((domain) => [
    `${domain}/zone`,
    `${domain}/region`,
  ]),
  'beta.kubernetes.io/fluentd-ds-ready',
  'kops.k8s.io/instancegroup',
  ...Object.values(CLOUDS).flatMap(({ machine }) => machine.poolLabels),
];

const TYPE_LABELS = [NodeLabel.instanceType, 'beta.kubernetes.io/instance-type'];

interface Choice {
  chosen: Offer;
  offers: Offer[];
  /** How many Nodes the chosen set would add alone. */
  needed(): number;
}

/** Gives each Node to the smallest set that is like the chosen one and can run its pods. `nodes` is the most that a set may add. */
export function balance(
  { chosen, offers, needed }: Choice,
  growth: Growth,
  options: Options,
): { offer: Offer; nodes: number }[] {
  if (chosen.kin) return [{ offer: chosen, nodes: Number.POSITIVE_INFINITY }];
  const standsIn = (offer: Offer) =>
    areSimilar(chosen.group, offer.group, options) && chosen.pods.every((pod) => !offer.misfits.has(pod));
  const others = options.balance ? offers.filter((offer) => offer !== chosen && standsIn(offer)) : [];
  if (others.length === 0) return [{ offer: chosen, nodes: growth.roomIn(chosen.group) }];
  const shares = [chosen, ...others].map((offer) => ({
    offer,
    nodes: 0,
    // In Nodes of its template's size.
    size: growth.coresIn(offer.group) / ((offer.group.template?.capacity.cpu || 1) / 1000),
    room: growth.roomIn(offer.group),
  }));
  for (let left = needed(); left > 0; left--) {
    const [smallest] = shares
      .filter(({ nodes, room }) => nodes < room)
      .sort((a, b) => a.size + a.nodes - b.size - b.nodes);
    if (smallest) smallest.nodes++;
  }
  return shares.filter(({ nodes }) => nodes > 0);
}

/** A real Node and a template from zero never agree, so sets that ask the cloud for the same are alike too. */
export function areSimilar(a: Group, b: Group, { balancingIgnoredLabels }: Options): boolean {
  const chooses = a.offerings.length > 0;
  if (chooses !== b.offerings.length > 0) return false;
  const ignored = new Set([...IGNORED_LABELS, ...balancingIgnoredLabels, ...(chooses ? TYPE_LABELS : [])]);
  const compared = (labels: Record<string, string>) =>
    Object.fromEntries(Object.entries(labels).filter(([key]) => !ignored.has(key)));
  const askAlike = jsonEqual(compared(askedLabelsOf(a)), compared(askedLabelsOf(b)));
  if (chooses) return askAlike && jsonEqual(askedSizesOf(a), askedSizesOf(b));
  if (askAlike && [a, b].some(({ sizes }) => !sizes.seen().some(([name]) => !name))) return true;
  const [one, other] = [a.template, b.template];
  if (!one || !other) return false;
  return (
    agree(one.capacity, other.capacity, (resource) => (resource === 'memory' ? MEMORY_TOLERANCE : 0)) &&
    agree(one.host.allocatable, other.host.allocatable, () => ROOM_TOLERANCE) &&
    agree(freeOf(one), freeOf(other), () => ROOM_TOLERANCE) &&
    jsonEqual(compared(one.host.labels), compared(other.host.labels))
  );
}

const askedSizesOf = ({ set }: Group) =>
  patternsOf(set.annotations)
    .map((each) => each.toLowerCase())
    .sort();

function askedLabelsOf(group: Group): Record<string, string> {
  const { providerSpec, metadata } = group.set.spec.template.spec;
  return { ...expectedNodeOf(providerSpec.value).labels, ...metadata?.labels };
}

function freeOf({ host, pods }: NodeTemplate): Resources {
  return Object.fromEntries(
    Object.entries(host.allocatable).map(([resource, amount]) => [
      resource,
      amount - totalRequest(pods, resource),
    ]),
  );
}

function agree(a: Resources, b: Resources, toleranceOf: (resource: string) => number): boolean {
  return Object.keys({ ...a, ...b }).every((resource) => {
    const [one, other] = [a[resource] ?? 0, b[resource] ?? 0];
    return Math.abs(one - other) <= Math.max(one, other) * toleranceOf(resource);
  });
}
