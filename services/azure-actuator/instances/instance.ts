// From what Azure says of a VM to the contract's Instance.

import type { ImageReference, VirtualMachine } from '@azure/arm-compute';
import type { NetworkInterface, PublicIPAddress } from '@azure/arm-network';
import { type Address, ErrorClass, type Instance, Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { AZURE_ABSENT_STATE } from '../../../libs/providers/azure/machine.js';
import { keyOf, type Located, locate, vmIdOf } from '../ids.js';
import { launchIdOf } from '../tags.js';
import { asRefusal, describeFault, type Fault } from './fault.js';

/** The body of a PUT's reply, as it is on the wire. */
export interface PutReply {
  properties?: { provisioningState?: string; vmId?: string };
}

/** A VM with its instance view, and what its addresses come from. */
export interface Reading {
  vm: VirtualMachine;
  nics: NetworkInterface[];
  publicIps: PublicIPAddress[];
}

const POWER_STATES = new Map<string, [state: string, Lifecycle]>([
  ['starting', ['Starting', Lifecycle.STARTING]],
  ['running', ['Running', Lifecycle.RUNNING]],
  ['stopping', ['Stopping', Lifecycle.STOPPED]],
  ['stopped', ['Stopped', Lifecycle.STOPPED]],
  ['deallocating', ['Deallocating', Lifecycle.STOPPED]],
  ['deallocated', ['Deallocated', Lifecycle.STOPPED]],
]);

const SHORTAGES = [ErrorClass.CAPACITY, ErrorClass.QUOTA];

export function powerStateOf({ instanceView }: VirtualMachine): string | undefined {
  const status = instanceView?.statuses?.find(({ code }) => /^PowerState\//i.test(code ?? ''));
  return status?.code?.split('/')[1]?.toLowerCase();
}

export function instanceOf({ vm, nics, publicIps }: Reading, fault: Fault): Instance {
  const [state, lifecycle] = stateOf(vm);
  const faulted = vm.provisioningState === 'Failed';
  // With the policy Delete, a spot VM that is deallocated was stopped by hand.
  const evicted = isSpot(vm) && vm.evictionPolicy !== 'Delete' && state.startsWith('Deallocat');
  const reason = faulted ? describeFault(fault) : '';
  const failure = faulted && lifecycle === Lifecycle.STOPPED && !evicted ? asRefusal(fault) : undefined;
  return {
    ...launchedInstanceOf(locate(vm.id ?? ''), vm),
    state,
    lifecycle,
    faulted,
    stateReason: evicted ? 'the spot VM was deallocated' : reason,
    failure,
    shortage: SHORTAGES.find((each) => each === failure?.errorClass),
    reclaimed: evicted,
    addresses: addressesOf(vm, nics, publicIps),
  };
}

/** What is known without an instance view. The first look tells the rest. */
export function launchedInstanceOf(at: Located, vm: VirtualMachine): Instance {
  const id = vmIdOf(at);
  const imageId = imageIdOf(vm.storageProfile?.imageReference);
  return {
    id,
    providerId: `azure://${id}`,
    incarnation: vm.vmId ?? '',
    lifecycle: Lifecycle.STARTING,
    state: 'Creating',
    stateReason: '',
    faulted: false,
    region: vm.location?.toLowerCase() ?? '',
    zone: vm.zones?.join(',') || (vm.instanceView?.platformFaultDomain?.toString() ?? ''),
    instanceType: vm.hardwareProfile?.vmSize ?? '',
    interruptible: isSpot(vm),
    reclaimed: false,
    addresses: [],
    launchId: launchIdOf(vm, at),
    launchIndex: 0,
    ...(imageId && { imageId }),
  };
}

/** A URN or a resource id, with the version that "latest" stood for. Undefined until Azure tells that. */
export function imageIdOf(image: ImageReference = {}): string | undefined {
  const { publisher, offer, sku, exactVersion } = image;
  const id = image.id ?? image.sharedGalleryImageId ?? image.communityGalleryImageId;
  const [definition = '', given = image.version] = id?.split(/\/versions\//i) ?? [];
  if (id && !/galleries\//i.test(id)) return id;
  const version = exactVersion || given;
  if (!version || version.toLowerCase() === 'latest') return undefined;
  return id ? `${definition}/versions/${version}` : [publisher, offer, sku, version].join(':');
}

/** A deleted VM leaves no trace, so an eviction cannot be told from a spot VM's deletion by hand. */
export function goneInstanceOf(recorded: Instance): Instance {
  const reclaimed = recorded.interruptible && !recorded.faulted;
  const stateReason = reclaimed ? 'the spot VM was evicted or deleted' : 'Azure no longer has the VM';
  return {
    ...recorded,
    lifecycle: Lifecycle.GONE,
    state: AZURE_ABSENT_STATE,
    stateReason,
    reclaimed,
    faulted: false,
    failure: undefined,
  };
}

/** Another VM under its name is proof of its end, which "not found" is not. */
export function replacedInstanceOf(recorded: Instance): Instance {
  return { ...goneInstanceOf(recorded), state: 'Replaced' };
}

/** Someone has made another VM under the name of the recorded one. One from the same launch is still its own. */
export function isForeign(vm: VirtualMachine, recorded: Instance | undefined): boolean {
  if (!recorded?.incarnation || vm.vmId === recorded.incarnation) return false;
  return recorded.launchId === '' || launchIdOf(vm, locate(vm.id ?? '')) !== recorded.launchId;
}

const isSpot = ({ priority }: VirtualMachine) => priority === 'Spot' || priority === 'Low';

function stateOf(vm: VirtualMachine): [string, Lifecycle] {
  const { provisioningState: provisioning = '' } = vm;
  if (provisioning === 'Creating') return [provisioning, Lifecycle.STARTING];
  if (provisioning === 'Deleting') return [provisioning, Lifecycle.TERMINATING];
  const power = POWER_STATES.get(powerStateOf(vm) ?? '');
  if (provisioning === 'Failed')
    return power?.[1] === Lifecycle.RUNNING ? power : [provisioning, Lifecycle.STOPPED];
  const [state, lifecycle] = power ?? ['Unknown', Lifecycle.STARTING];
  return [provisioning === 'Succeeded' ? state : provisioning || state, lifecycle];
}

/** Empty without a NIC, which leaves the Machine with the addresses that it has. */
function addressesOf(vm: VirtualMachine, nics: NetworkInterface[], publicIps: PublicIPAddress[]): Address[] {
  if (nics.length === 0) return [];
  const host = vm.osProfile?.computerName ?? vm.name;
  const all: [type: string, address: string | undefined][] = [
    ['Hostname', host],
    ['InternalDNS', host],
  ];
  for (const { dnsSettings, ipConfigurations = [] } of nics) {
    const suffix = dnsSettings?.internalDomainNameSuffix;
    all.push(['InternalDNS', suffix && `${host}.${suffix}`]);
    for (const { privateIPAddress, publicIPAddress } of ipConfigurations) {
      const outer = publicIps.find(({ id }) => keyOf(id) === keyOf(publicIPAddress?.id));
      all.push(
        ['InternalIP', privateIPAddress],
        ['ExternalIP', outer?.ipAddress],
        ['ExternalDNS', outer?.dnsSettings?.fqdn],
      );
    }
  }
  return all.flatMap(([type, address]) => (address ? { type, address } : []));
}

export function nicIdsOf({ networkProfile }: VirtualMachine): string[] {
  return networkProfile?.networkInterfaces?.flatMap(({ id }) => id ?? []) ?? [];
}

export function publicIpIdsOf({ ipConfigurations = [] }: NetworkInterface): string[] {
  return ipConfigurations.flatMap(({ publicIPAddress }) => publicIPAddress?.id ?? []);
}
