import type { Fleet } from '../fleet.js';
import type { Network } from '../network.js';
import { headerOf } from './metadata.js';

export function networkView(fleet: Fleet, network: Network) {
  return { ...headerOf(network, fleet.sequenceOf(network.ref)), spec: network.spec };
}
