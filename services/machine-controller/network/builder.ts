// Sends one call for a Network, and records how it ended.
import { ErrorCause, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import type { ResourceTarget } from '../../../libs/gen/drover/v1/network_actuator.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Part } from '../../../libs/model/network/part.js';
import { type Network, networkAccountOf } from '../../../libs/model/network/state.js';
import { dependenciesOf } from '../../../libs/model/queries/network-steps.js';
import { networkOf } from '../../../libs/model/queries/networks.js';
import type { Cloud } from '../shell/cloud.js';
import type { World } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import type { NetworkEffect, PartEffect } from './decide.js';
import { type CreateResult, onCreate, onDelete, onPlan } from './outcomes.js';
import { isCheckDue, onCheck, onRead, type ReadResult } from './sightings.js';

type BuilderPorts = Pick<Shell, 'cloud' | 'store' | 'clock'>;

type Outcome<State extends unknown[]> = (world: World, ...state: State) => DomainEvent[];

export async function runNetworkEffect(
  ports: BuilderPorts,
  network: Network,
  effect: NetworkEffect,
): Promise<void> {
  const outcome = await (effect.type === 'plan' ? plan(ports, network) : forPart(ports, network, effect));
  await ports.store.change(network.ref, { reason: effect.type }, (world) => {
    const current = networkOf(world.fleet.get(network.ref));
    return { events: current && outcome(world, current) };
  });
}

/** Reads the resources that are in place, one after another, to find any that was deleted by hand. */
export async function checkNetwork({ cloud, store }: BuilderPorts, { ref, parts }: Network): Promise<void> {
  for (const { key } of parts.map(({ plan }) => plan)) {
    const before = store.world();
    const network = networkOf(before.fleet.get(ref));
    if (!network || !isCheckDue(network, partOf(network, key), before)) continue;
    const result = await read(cloud, network, partOf(network, key));
    // The rest would fare no better, and the next resync tries again.
    if (result.$case === 'error' && result.value.diagnosis?.cause !== ErrorCause.NOT_PERMITTED) return;
    await store.change(ref, { reason: 'resync' }, (world) => {
      const current = networkOf(world.fleet.get(ref));
      return { events: current && onCheck(current, partOf(current, key), result, world) };
    });
  }
}

async function plan({ cloud, clock }: BuilderPorts, network: Network): Promise<Outcome<[Network]>> {
  const at = clock.now();
  const result = await cloud.call(networkAccountOf(network), Purpose.NETWORK, (actuator, scope) =>
    actuator.planNetwork({ scope, network: network.ref, specJson: JSON.stringify(network.spec) }),
  );
  return (world, current) => onPlan(current, network.generation, result, at, world);
}

async function forPart(
  ports: BuilderPorts,
  network: Network,
  effect: PartEffect,
): Promise<Outcome<[Network]>> {
  const outcome = await send(ports, network, partOf(network, effect.key), effect);
  return (world, current) => outcome(world, current, partOf(current, effect.key));
}

async function send(
  { cloud, clock }: BuilderPorts,
  network: Network,
  part: Part,
  effect: PartEffect,
): Promise<Outcome<[Network, Part]>> {
  const account = networkAccountOf(network);
  const target = targetOf(network, part);
  const at = clock.now();
  switch (effect.type) {
    case 'create': {
      const reply = await cloud.call(account, Purpose.NETWORK, (actuator, scope) =>
        actuator.createResource({ scope, target, token: effect.token }),
      );
      const result: CreateResult =
        reply.$case === 'error' ? { $case: reply.sent ? 'unclear' : 'refused', value: reply.value } : reply;
      return (world, ...current) => onCreate(...current, effect.attempt, result, at, world);
    }
    case 'look': {
      const { attempts } = part;
      const result = await read(cloud, network, part);
      return (world, ...current) => onRead(...current, result, { at, attempts }, world);
    }
    case 'delete': {
      const result = await cloud.call(account, Purpose.NETWORK, (actuator, scope) =>
        actuator.deleteResource({ scope, target, id: effect.id }),
      );
      return (world, _network, current) => onDelete(current, effect.id, result, at, world);
    }
  }
}

function read(cloud: Cloud, network: Network, part: Part): Promise<ReadResult> {
  const { copies, tokens } = part;
  const target = targetOf(network, part);
  const memos = Object.fromEntries(copies.flatMap(({ id, memo }) => (memo ? [[id, memo]] : [])));
  return cloud.call(networkAccountOf(network), Purpose.NETWORK, (actuator, scope) =>
    actuator.readResource({ scope, target, ids: copies.map(({ id }) => id), tokens, memos }),
  );
}

function partOf({ parts }: Network, key: string): Part {
  const part = parts.find(({ plan }) => plan.key === key);
  if (!part) throw new Error(`the Network has no resource ${key}`);
  return part;
}

function targetOf(network: Network, part: Part): ResourceTarget {
  // A search after a restore can outlast the dependency that it began under.
  const ids = dependenciesOf(network, part).map(
    ({ plan, chosenId, copies }) => [plan.key, chosenId ?? copies.at(-1)?.id ?? ''] as const,
  );
  const { ref, accountId } = network;
  return { network: ref, resource: part.plan, dependencyIds: Object.fromEntries(ids), accountId };
}
