import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Cascade } from '../../gen/drover/v1/controller.js';
import type { Commit, LogStarted } from '../../gen/drover/v1/log.js';
import { required } from '../../util/errors.js';
import { AUTOSCALER, type Autoscaler, evolveAutoscaler } from '../autoscaler/state.js';
import { CLUSTER, type Cluster, evolveCluster, NO_CLUSTER } from '../cluster/state.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { evolveFailures, type Failures } from '../common/failures.js';
import { createResource, evolveResource, type Resource } from '../common/resource.js';
import { createHealthCheck, evolveHealthCheck, type HealthCheck } from '../health-check/state.js';
import { createLaunch, evolveLaunch, type Launch } from '../launch/state.js';
import { ACCOUNT } from '../machine/account.js';
import { createMachine, evolveMachine, type Machine } from '../machine/state.js';
import { createMachineSet, evolveMachineSet, type MachineSet } from '../machine-set/state.js';
import { createNetwork, evolveNetwork, type Network } from '../network/state.js';
import { evolveOversight, OVERSIGHT, type Oversight } from '../oversight/state.js';

/** What lives on one subject. */
export type Aggregate =
  | { type: 'machine'; state: Machine }
  | { type: 'machineSet'; state: MachineSet }
  | { type: 'healthCheck'; state: HealthCheck }
  | { type: 'network'; state: Network }
  | { type: 'oversight'; state: Oversight }
  | { type: 'autoscaler'; state: Autoscaler }
  | { type: 'cluster'; state: Cluster }
  | { type: 'resource'; state: Resource }
  | { type: 'launch'; state: Launch }
  | { type: 'account'; state: { ref: ObjectRef; failures: Failures } }
  | { type: 'log'; state: LogStarted & { ref: ObjectRef } };

/** Proof that an object was deleted, and of what it held. */
export interface Tombstone {
  ref: ObjectRef;
  removedAt: number;
  cascade?: Cascade;
  providerId?: string;
  released: boolean;
}

const SPEC_EVENTS = new Set(['specFieldChanged', 'replicasChanged', 'providerSpecChanged']);

export function evolveCommit(
  before: Aggregate | undefined,
  commit: Commit,
): { after: Aggregate | undefined; tombstone?: Tombstone } {
  const occasion = { object: required(commit.object, 'object'), time: commit.time };
  const events = commit.events.flatMap(({ kind }) => kind ?? []);
  let after = before;
  for (const event of events) {
    if (event.$case === 'objectRemoved') {
      return { after: undefined, tombstone: bury(after, occasion, event.value.instanceReleased) };
    }
    after = evolve(after, event, occasion);
  }
  const specChanged = before && events.some((event) => SPEC_EVENTS.has(event.$case));
  return { after: specChanged && after ? nextGeneration(after) : after };
}

export function resourceOf(aggregate: Aggregate | undefined): Resource<object> | undefined {
  return aggregate && 'generation' in aggregate.state ? aggregate.state : undefined;
}

function evolve(
  aggregate: Aggregate | undefined,
  event: DomainEvent,
  occasion: Occasion,
): Aggregate | undefined {
  const { time } = occasion;
  switch (aggregate?.type) {
    case 'machine':
      return { type: 'machine', state: evolveMachine(aggregate.state, event, time) };
    case 'machineSet':
      return { type: 'machineSet', state: evolveMachineSet(aggregate.state, event, time) };
    case 'healthCheck':
      return { type: 'healthCheck', state: evolveHealthCheck(aggregate.state, event, time) };
    case 'network':
      return { type: 'network', state: evolveNetwork(aggregate.state, event, time) };
    case 'oversight':
      return { type: 'oversight', state: evolveOversight(aggregate.state, event, occasion) };
    case 'autoscaler':
      return { type: 'autoscaler', state: evolveAutoscaler(aggregate.state, event, occasion) };
    case 'cluster':
      return { type: 'cluster', state: evolveCluster(aggregate.state, event, time) };
    case 'resource':
      return { type: 'resource', state: evolveResource(aggregate.state, event, time) };
    case 'launch':
      return { type: 'launch', state: evolveLaunch(aggregate.state, event, time) };
    case 'account':
      return account(aggregate.state.failures, event, occasion);
    default:
      return begin(event, occasion);
  }
}

function begin(event: DomainEvent, occasion: Occasion): Aggregate | undefined {
  const { kind } = occasion.object;
  if (kind === ACCOUNT) return account({}, event, occasion);
  if (kind === CLUSTER.kind)
    return { type: 'cluster', state: evolveCluster(NO_CLUSTER, event, occasion.time) };
  if (kind === OVERSIGHT) return { type: 'oversight', state: evolveOversight(undefined, event, occasion) };
  if (kind === AUTOSCALER) return { type: 'autoscaler', state: evolveAutoscaler(undefined, event, occasion) };
  if (event.$case === 'logStarted') return { type: 'log', state: { ...event.value, ref: occasion.object } };
  if (event.$case === 'launchSealed') return { type: 'launch', state: createLaunch(event.value, occasion) };
  if (event.$case !== 'objectCreated') return undefined;
  if (kind === 'Machine') return { type: 'machine', state: createMachine(event.value, occasion) };
  if (kind === 'MachineSet') return { type: 'machineSet', state: createMachineSet(event.value, occasion) };
  if (kind === 'Network') return { type: 'network', state: createNetwork(event.value, occasion) };
  if (kind === 'MachineHealthCheck')
    return { type: 'healthCheck', state: createHealthCheck(event.value, occasion) };
  return { type: 'resource', state: createResource(event.value, occasion) };
}

function account(failures: Failures, event: DomainEvent, { object, time }: Occasion): Aggregate {
  return { type: 'account', state: { ref: object, failures: evolveFailures(failures, event, time) } };
}

function nextGeneration(aggregate: Aggregate): Aggregate {
  const resource = resourceOf(aggregate);
  if (!resource) return aggregate;
  return { ...aggregate, state: { ...resource, generation: resource.generation + 1 } } as Aggregate;
}

function bury(last: Aggregate | undefined, { object, time }: Occasion, released: boolean): Tombstone {
  return {
    ref: object,
    removedAt: time,
    cascade: resourceOf(last)?.deletion?.cascade,
    providerId: last?.type === 'machine' ? last.state.vm?.instance.providerId : undefined,
    released,
  };
}
