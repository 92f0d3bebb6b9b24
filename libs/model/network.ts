import type { ObjectCreated } from '../gen/drover/v1/log.js';
import type { NetworkSpec } from '../resources/network.js';
import type { DomainEvent, Occasion } from './events.js';
import { createResource, evolveResource, type Resource } from './resource.js';

export interface Network extends Resource<NetworkSpec> {}

export function createNetwork(created: ObjectCreated, occasion: Occasion): Network {
  return createResource<NetworkSpec>(created, occasion);
}

export function evolveNetwork(network: Network, event: DomainEvent, time: number): Network {
  return evolveResource(network, event, time);
}
