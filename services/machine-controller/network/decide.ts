// A Network's next steps. docs/reference/network.md gives the rules.
import { createHash } from 'node:crypto';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { predatesRestore } from '../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { isReady, type Part } from '../../../libs/model/network/part.js';
import {
  isPlanned,
  type Network,
  networkEvent,
  networkPhaseOf,
  zonesOf,
} from '../../../libs/model/network/state.js';
import {
  dependenciesOf,
  isCleared,
  needsPlan,
  type PartStep,
  pendingNetworkWrites,
  stepsOf,
} from '../../../libs/model/queries/network-steps.js';
import { machinesHolding } from '../../../libs/model/queries/network-use.js';
import { NETWORK_FINALIZER, NetworkAnnotation } from '../../../libs/resources/network.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { gate, ONLY_READS, type Write, withheldIn, write } from '../../../libs/runtime/gate.js';
import { jsonEqual } from '../../../libs/util/json.js';
import type { World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';

const MACHINES_NAMED = 5;

export type PartEffect =
  | { type: 'create'; key: string; attempt: number; token: string }
  | { type: 'look'; key: string }
  | { type: 'delete'; key: string; id: string };
export type NetworkEffect = { type: 'plan' } | PartEffect;

/** `isBusy` tells whether this process has a call under way for a resource's key. */
export function decideNetwork(
  network: Network,
  isBusy: (key: string) => boolean,
  world: World,
): Decision<NetworkEffect> {
  if (network.deletion && !network.finalizers.includes(NETWORK_FINALIZER))
    return { events: removeIfFinalized(network) };
  const searches = searchAfterRestore(network, world);
  if (searches.length > 0) return { events: searches };
  const events = network.deletion ? decideDeletion(network, world) : decideBuild(network, world);
  if (events.length > 0) return { events };

  const mayWrite = !network.deletion || (network.tearingDown && !network.blockedBy);
  const planning = gate<NetworkEffect>(
    { effects: [{ type: 'plan' }], dueAt: network.planFailure?.retryAt, writes: ONLY_READS },
    world,
  );
  const decisions = network.parts
    .filter(({ plan }) => !isBusy(plan.key))
    .map((part) => {
      const gated = stepsOf(network, part)
        .filter(({ type }) => mayWrite || type === 'look')
        .sort((a, b) => a.dueAt - b.dueAt)
        .map((step) => {
          const writes = () => (step.type === 'look' ? [] : [write('network', network.ref, step.type)]);
          return gate({ ...start(network, part, step, world), dueAt: step.dueAt, writes }, world);
        });
      return gated.find((decision) => withheldIn(decision).length === 0) ?? {};
    });
  // The operator sees all that is to come, and not only each resource's next step.
  const { waits } = gate({ writes: () => pendingWritesOf(network, world) }, world);
  return {
    ...inOneCommit(needsPlan(network) ? [planning, ...decisions] : decisions),
    ...(waits && { waits }),
  };
}

function pendingWritesOf(network: Network, { fleet }: World): Write[] {
  return pendingNetworkWrites(network, fleet).map((detail) => write('network', network.ref, detail));
}

/** What was created after the backup is found and used, one level of the graph after another. */
function searchAfterRestore(network: Network, { fleet }: World): DomainEvent[] {
  return network.parts
    .filter((part) => !part.chosenId && predatesRestore(part.searchedAt ?? network.createdAt, fleet))
    .filter((part) => dependenciesOf(network, part).every(({ chosenId }) => chosenId))
    .map(({ plan: { key } }) => networkEvent('resourceSearchStarted', { key }));
}

function decideBuild(network: Network, { now }: World): DomainEvent[] {
  const { finalizers, parts, annotations, retried } = network;
  if (!finalizers.includes(NETWORK_FINALIZER))
    return [event('finalizersChanged', { finalizers: [...finalizers, NETWORK_FINALIZER] })];
  const request = annotations[NetworkAnnotation.retry] ?? retried;
  if (request !== retried) {
    const failed = parts.filter(({ failure }) => failure?.final);
    return [
      ...failed.map(({ plan: { key } }) => networkEvent('resourceReplaced', { key, retryAt: now })),
      networkEvent('networkRetried', { request }),
    ];
  }
  const turnsReady = networkPhaseOf(network) === 'Provisioning' && isPlanned(network) && parts.every(isReady);
  return turnsReady ? [networkEvent('networkReady', { zones: zonesOf(network) })] : [];
}

function decideDeletion(network: Network, world: World): DomainEvent[] {
  const { fleet } = world;
  const abandoned = network.annotations[NetworkAnnotation.abandon] === 'true';
  if (abandoned || network.parts.every(isCleared)) return finalize(network);
  // Asked again before every delete, since a launch can be claimed while the teardown is being committed.
  const holders = machinesHolding(network, fleet);
  if (holders.length > 0) return block(network, holders);
  if (network.tearingDown && !network.blockedBy) return [];
  const writes = () => [write('network', network.ref, 'begin the teardown')];
  return gate({ events: [networkEvent('teardownStarted', {})], writes }, world).events ?? [];
}

function block({ blockedBy }: Network, holders: Machine[]): DomainEvent[] {
  const names = holders.map(({ ref }) => ref.name).sort();
  const blocked = { machines: names.slice(0, MACHINES_NAMED), count: names.length };
  return jsonEqual(blocked, blockedBy) ? [] : [networkEvent('teardownBlocked', blocked)];
}

function finalize(network: Network): DomainEvent[] {
  const finalizers = network.finalizers.filter((finalizer) => finalizer !== NETWORK_FINALIZER);
  const removal = removeIfFinalized({ ...network, finalizers });
  return removal.length > 0 ? removal : [event('finalizersChanged', { finalizers })];
}

/** A write is committed before it is sent, so that a crash leaves it on record. */
function start(
  network: Network,
  part: Part,
  step: PartStep,
  { policy, now }: World,
): Decision<NetworkEffect> {
  const { key } = part.plan;
  const retryAt = now + policy.pendingRequeue;
  if (step.type === 'delete') {
    const { id } = step;
    return {
      events: [networkEvent('resourceDeleteStarted', { key, id, retryAt })],
      effects: [{ type: 'delete', key, id }],
    };
  }
  if (step.type === 'look') return { effects: [{ type: 'look', key }] };
  const intent = { key, attempt: part.attempts + 1, token: tokenOf(network, part) };
  return {
    events: [networkEvent('resourceCreateStarted', { ...intent, retryAt })],
    effects: [{ type: 'create', ...intent }],
  };
}

/** A UUID. It is derived, so that a log restored from a backup sends the same token again. */
function tokenOf({ ref }: Network, { plan, replacements }: Part): string {
  const hex = createHash('sha256').update(`${ref.uid}/${plan.key}/${replacements}`).digest('hex');
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

function inOneCommit(decisions: Decision<NetworkEffect>[]): Decision<NetworkEffect> {
  const times = decisions.flatMap(({ wakeAt }) => wakeAt ?? []);
  return {
    events: decisions.flatMap(({ events }) => events ?? []),
    effects: decisions.flatMap(({ effects }) => effects ?? []),
    ...(times.length > 0 && { wakeAt: Math.min(...times) }),
  };
}
