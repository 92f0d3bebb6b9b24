import type { Params } from '../../core/request-log.js';
import { internalDomainOf } from './addresses.js';
import type { Status, Timeline } from './lifecycle.js';
import type { Tags } from './tags.js';

export interface Disk {
  deviceName: string;
  sizeGib: number;
  type: string;
  iops?: number;
  throughput?: number;
  encrypted: boolean;
  kmsKeyId?: string;
  deleteOnTermination: boolean;
}

/** Launch options that reads give back as they came. */
export interface LaunchOptions {
  keyName?: string;
  instanceProfile?: string;
  lifecycle?: 'spot' | 'capacity-block';
  tenancy?: string;
  affinity?: string;
  hostId?: string;
  placementGroup?: string;
  partition?: number;
  capacityReservationId?: string;
  httpTokens?: string;
  httpProtocolIpv6?: string;
  amdSevSnp?: string;
  hostnameType?: string;
  deviceIndex?: number;
  interfaceType?: string;
  primaryIpv6?: boolean;
}

/** What the instances of one launch share. */
export interface Reservation {
  id: string;
  region: string;
  zone: string;
  clientToken?: string;
  launchedAt: number;
  imageId: string;
  instanceType: string;
  architecture: string;
  rootDeviceName: string;
  vpcId: string;
  subnetId: string;
  groups: { id: string; name: string }[];
  /** The public address is a carrier's, as in a wavelength zone. */
  carrier: boolean;
  options: LaunchOptions;
  /** The request as it came, with user data as a digest. */
  parameters: Params;
  instanceIds: string[];
}

export const EVENT_CODES = [
  'instance-retirement',
  'instance-stop',
  'instance-reboot',
  'system-reboot',
  'system-maintenance',
] as const;

interface ScheduledEvent {
  code: (typeof EVENT_CODES)[number];
  description: string;
  notBefore: string;
}

export interface Instance {
  id: string;
  /** Rises with each instance made. */
  serial: number;
  reservationId: string;
  launchIndex: number;
  timeline: Timeline;
  tags: Tags;
  /** What reads show instead of `tags` until each time has passed, oldest first. */
  staleTags: { tags: Tags; replacedAt: number; until: number }[];
  privateIp: string;
  publicIp?: string;
  ipv6: string[];
  networkInterface: { id: string; tags: Tags };
  volumes: (Disk & { id: string; tags: Tags })[];
  hidden: boolean;
  protected: boolean;
  /** When its spot request first told of a reclaim. */
  interruptedAt?: number;
  events?: ScheduledEvent[];
}

/** An instance at one moment, either as it is or as a lagging read sees it. */
export interface InstanceView {
  instance: Instance;
  reservation: Reservation;
  status: Status;
  tags: Tags;
}

export function privateDnsNameOf({ instance, reservation }: InstanceView): string {
  const byId = reservation.options.hostnameType === 'resource-name';
  const host = byId ? instance.id : `ip-${instance.privateIp.replaceAll('.', '-')}`;
  return `${host}.${internalDomainOf(reservation.region)}`;
}

/** A stopped instance gives its public address back. */
export function publicIpInUse({ instance, status }: InstanceView): string | undefined {
  return status.state === 'stopped' || status.state === 'terminated' ? undefined : instance.publicIp;
}
