import type { Account } from '../../gen/drover/v1/cloud.js';
import type { ObjectCreated } from '../../gen/drover/v1/log.js';
import type { NetworkEvent, TeardownBlocked } from '../../gen/drover/v1/network_log.js';
import { cloudPartOf, NetworkAnnotation, type NetworkSpec } from '../../resources/network.js';
import type { DomainEvent, FamilyEvent, Occasion } from '../common/events.js';
import { type Failure, failedAgain } from '../common/failures.js';
import { createResource, evolveResource, type Resource } from '../common/resource.js';
import { createPart, evolvePart, type Part } from './part.js';

export const NETWORK_PHASES = ['Provisioning', 'Ready', 'Failed', 'Deleting'] as const;
type NetworkPhase = (typeof NETWORK_PHASES)[number];

export interface Network extends Resource<NetworkSpec> {
  /** In the order of the plan. */
  parts: Part[];
  plannedZones?: string[];
  /** The account that holds its resources. */
  accountId?: string;
  /** Final if its `retryAt` is 0. */
  planFailure?: Failure;
  /** The last time that all was ready. These zones stay in service while another is added. */
  ready?: { zones: string[]; at: number };
  /** The last value of the retry annotation that was acted on. */
  retried: string;
  blockedBy?: TeardownBlocked;
  tearingDown: boolean;
  phaseChangedAt: number;
}

type Happening = FamilyEvent<NetworkEvent>;

export function networkEvent<Type extends Happening['$case']>(
  type: Type,
  value: Extract<Happening, { $case: Type }>['value'],
): DomainEvent {
  return { $case: 'network', value: { kind: { $case: type, value } as Happening } };
}

export function createNetwork(created: ObjectCreated, occasion: Occasion): Network {
  return {
    ...createResource<NetworkSpec>(created, occasion),
    parts: [],
    retried: created.annotations[NetworkAnnotation.retry] ?? '',
    tearingDown: false,
    phaseChangedAt: occasion.time,
  };
}

export function evolveNetwork(network: Network, event: DomainEvent, time: number): Network {
  const next = evolve(network, event, time);
  return networkPhaseOf(next) === networkPhaseOf(network) ? next : { ...next, phaseChangedAt: time };
}

function evolve(network: Network, event: DomainEvent, time: number): Network {
  if (event.$case === 'specFieldChanged')
    return { ...evolveResource(network, event, time), planFailure: undefined };
  if (event.$case !== 'network') return evolveResource(network, event, time);
  const { kind } = event.value;
  if (!kind) return network;
  switch (kind.$case) {
    case 'networkPlanned': {
      const parts = [...network.parts, ...kind.value.resources.map(createPart)];
      const { zones, accountId = network.accountId } = kind.value;
      return { ...network, parts, plannedZones: zones, accountId, planFailure: undefined };
    }
    case 'networkMoved':
      return { ...network, accountId: kind.value.accountId };
    case 'networkPlanFailed':
      return { ...network, planFailure: failedAgain(network.planFailure, kind.value, time) };
    case 'networkReady':
      return { ...network, ready: { zones: kind.value.zones, at: time } };
    case 'networkRetried':
      return {
        ...network,
        retried: kind.value.request,
        planFailure: planIsRejected(network) ? undefined : network.planFailure,
        parts: network.parts.map((part) => ({ ...part, recentReplacements: 0 })),
      };
    case 'teardownBlocked':
      return { ...network, blockedBy: kind.value };
    case 'teardownStarted':
      return { ...network, blockedBy: undefined, tearingDown: true };
    case 'networkAwaited':
    case 'networkWaitEnded':
      return network;
    default: {
      const parts = network.parts.map((part) =>
        part.plan.key === kind.value.key ? evolvePart(part, kind, time) : part,
      );
      return { ...network, parts };
    }
  }
}

export const zonesOf = ({ spec }: Network): string[] => cloudPartOf(spec).zones;

/** Zones are only ever appended, so their number tells whether the spec has outgrown the plan. */
export const isPlanned = (network: Network) => network.plannedZones?.length === zonesOf(network).length;

export const planIsRejected = ({ planFailure }: Network) => planFailure?.retryAt === 0;

export function networkPhaseOf(network: Network): NetworkPhase {
  if (network.deletion) return 'Deleting';
  if (planIsRejected(network) || network.parts.some(({ failure }) => failure?.final)) return 'Failed';
  const isWhole = !network.parts.some(({ failure }) => failure);
  return isWhole && network.ready?.zones.length === zonesOf(network).length ? 'Ready' : 'Provisioning';
}

export function networkAccountOf({ ref, spec }: Network): Account {
  const { provider, rules, own } = cloudPartOf(spec);
  return {
    provider,
    region: rules.regionOf(own),
    credentials: spec.credentialsSecret && { namespace: ref.namespace, name: spec.credentialsSecret.name },
  };
}
