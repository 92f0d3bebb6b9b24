import type { VirtualMachine } from '@azure/arm-compute';
import { SuccessCache } from '../../../libs/cloud-call/success-cache.js';
import type { Capacity } from '../../../libs/gen/drover/v1/actuator.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';
import { Pacer } from '../sdk/pacing.js';
import { LooseDisks } from './loose-disks.js';
import { ReadPlanner } from './read-planner.js';

const MINUTE_MS = 60_000;

/** The ids that a NIC refers to. */
export interface Network {
  subnet: string;
  dualStack: boolean;
  securityGroup?: string;
  applicationSecurityGroups: string[];
  pools: string[];
  natRules: string[];
}

export interface Size {
  capacity: Capacity;
  /** As its quota is named. */
  family: string;
  zones: string[];
  /** Where the subscription cannot have it. One without zones holds for the whole location. */
  restrictions: { reason: string; zones: string[] | undefined }[];
  capabilities: Map<string, string>;
  acceleratedNetworking: boolean;
  /** The most that an availability set in the location can have. */
  faultDomains: number;
}

/** The sizes of one location, by lower-case name. */
export type Catalog = Map<string, Size>;

/** What outlives an RPC. Azure's limits are for a subscription, so all of its regions and secrets share this. */
export function createSubscription({ clock, rateScale }: { clock: MonotonicClock; rateScale: number }) {
  return {
    pacer: new Pacer(rateScale, clock),
    reads: new ReadPlanner(rateScale, clock),
    networks: new SuccessCache<Network>(clock, 3 * MINUTE_MS),
    catalogs: new SuccessCache<Catalog>(clock, 24 * 60 * MINUTE_MS),
    availabilitySets: new SuccessCache<unknown>(clock, MINUTE_MS),
    failedVms: new SuccessCache<VirtualMachine | undefined>(clock, 10 * MINUTE_MS),
    looseDisks: new LooseDisks(clock),
    /** By resource: where to ask why its creation or deletion failed. */
    operations: new SuccessCache<string>(clock, 0),
  };
}
