import type { World } from '../../../core/world.js';
import type { Instances } from '../instances.js';
import type { LoadBalancers } from '../load-balancers.js';
import type { Network } from '../network.js';
import type { Balancing } from './balancing.js';
import type { Gateways } from './gateways.js';
import type { HostedZones } from './hosted-zones.js';
import type { NatGateways } from './nat-gateways.js';
import type { RouteTables } from './route-tables.js';

/** The parts of an account that its network resources refer to. */
export interface NetworkParts {
  readonly world: World;
  readonly network: Network;
  readonly instances: Instances;
  readonly loadBalancers: LoadBalancers;
  readonly gateways: Gateways;
  readonly natGateways: NatGateways;
  readonly routeTables: RouteTables;
  readonly balancing: Balancing;
  readonly hostedZones: HostedZones;
}
