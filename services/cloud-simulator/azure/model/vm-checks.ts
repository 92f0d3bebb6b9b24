// The reasons for which Azure refuses a VM's PUT.
import { isDeepStrictEqual } from 'node:util';
import type { VmBody } from './bodies.js';
import type { AzureCloud } from './cloud.js';
import { AzureError, invalidParameter } from './errors.js';
import { checkName, parseId, same, TYPES } from './ids.js';
import { checkNotReserved, nicInUse } from './nics.js';
import { checkCoreQuota } from './quotas.js';
import type { Size } from './sizes.js';
import { architectureOf } from './surroundings.js';
import { disksOf, isSpot, nicIdsOf, type Vm } from './vm.js';

type Candidate = Pick<Vm, 'id' | 'name' | 'vmId' | 'body'>;

const FIXED: Record<string, (body: VmBody) => unknown> = {
  zones: ({ zones }) => zones ?? [],
  'osProfile.computerName': ({ properties }) => properties.osProfile.computerName,
  'osProfile.adminUsername': ({ properties }) => properties.osProfile.adminUsername,
  'osProfile.customData': ({ properties }) => properties.osProfile.customData,
  'linuxConfiguration.ssh.publicKeys': ({ properties }) => properties.osProfile.linuxConfiguration?.ssh,
  imageReference: (body) => imageOf(body).toLowerCase(),
  'osDisk.name': ({ properties }) => properties.storageProfile.osDisk.name?.toLowerCase(),
  'osDisk.createOption': ({ properties }) => properties.storageProfile.osDisk.createOption,
  'availabilitySet.id': ({ properties }) => properties.availabilitySet?.id.toLowerCase(),
  priority: isSpot,
};

/** An id, or a URN of the form publisher:offer:sku:version. */
export function imageOf({ properties }: VmBody): string {
  const { id, publisher, offer, sku, version } = properties.storageProfile.imageReference;
  return id ?? [publisher, offer, sku, version].join(':');
}

/** The image with "latest" spelt out. Undefined if it names a version, or has none. */
function asLatest(body: VmBody): string | undefined {
  const image = imageOf(body);
  if (/\/galleries\/[^/]+\/images\/[^/]+$/i.test(image)) return `${image}/versions/latest`;
  return /(:|\/versions\/)latest$/i.test(image) ? image : undefined;
}

/** What "latest" stands for now. */
export function latestVersionFor(
  { surroundings }: Pick<AzureCloud, 'surroundings'>,
  body: VmBody,
): string | undefined {
  const latest = asLatest(body);
  return latest && surroundings.versionsOf(latest).at(-1);
}

export function exactImageOf({ body, exactVersion }: Vm): string {
  return (exactVersion && asLatest(body)?.replace(/latest$/i, exactVersion)) || imageOf(body);
}

export function checkChange({ launch }: Vm, body: VmBody): void {
  for (const [target, read] of Object.entries(FIXED)) {
    // A body that was read back has no customData, and changes nothing by that.
    const left = read(body) === undefined && target !== 'availabilitySet.id';
    if (left || isDeepStrictEqual(read(body), read(launch))) continue;
    throw new AzureError('PropertyChangeNotAllowed', `Changing property '${target}' is not allowed.`, {
      target,
    });
  }
}

export function checkVm(cloud: AzureCloud, vm: Candidate): void {
  const { vmSize } = vm.body.properties.hardwareProfile;
  const size = cloud.sizes.get(vmSize);
  if (!size) throw invalidParameter('vmSize', `The value ${vmSize} provided for the VM size is not valid.`);
  checkNames(vm);
  checkPlacement(cloud, vm.body, size);
  checkImageAndIdentities(cloud, vm.body);
  if (architectureOf(imageOf(vm.body)) === 'Arm64' && size.architecture !== 'Arm64')
    throw new AzureError(
      'BadRequest',
      `Cannot create a VM of size '${size.name}' from an image with CPU architecture 'Arm64'.`,
    );
  checkDisks(cloud, vm, size);
  checkNics(cloud, vm, size);
  checkCoreQuota(cloud, vm, size);
}

function checkNames({ id, body }: Candidate): void {
  const { osProfile, storageProfile } = body.properties;
  checkName(parseId(id), 64);
  const [system, longest] = storageProfile.osDisk.osType === 'Windows' ? ['Windows', 15] : ['Linux', 64];
  if (osProfile.computerName.length > longest) {
    const message = `${system} computer name cannot be more than ${longest} characters long.`;
    throw invalidParameter('computerName', message);
  }
}

function checkPlacement({ sizes, availabilitySets }: AzureCloud, body: VmBody, size: Size): void {
  const { location, zones = [], properties } = body;
  if (zones.length > 1) throw invalidParameter('zones', 'A virtual machine can be in only one zone.');
  const restriction = sizes.restrictionOn(size, location);
  const isRestricted = restriction && (!restriction.zones || restriction.zones.includes(zones[0] ?? ''));
  if (isRestricted || zones.some((zone) => !sizes.zonesIn(location).includes(zone))) {
    const message = `The requested VM size '${size.name}' is not available in location '${location}' zones '${zones}'.`;
    throw new AzureError('SkuNotAvailable', message);
  }
  if (!isSpot(body) && (properties.evictionPolicy || properties.billingProfile)) {
    throw invalidParameter('priority', 'An eviction policy or a price can be set only on a Spot VM.');
  }
  if (!properties.availabilitySet) return;
  const { id } = properties.availabilitySet;
  parseId(id, { type: TYPES.availabilitySet });
  if (zones.length > 0 || isSpot(body)) {
    throw invalidParameter('availabilitySet', 'A VM in an availability set can be neither zonal nor Spot.');
  }
  if (availabilitySets.get(id)?.location !== location) {
    throw new AzureError('NotFound', `The Availability Set ${id} was not found in location '${location}'.`);
  }
}

function checkImageAndIdentities({ surroundings }: AzureCloud, body: VmBody): void {
  const image = imageOf(body);
  const byId = body.properties.storageProfile.imageReference.id !== undefined;
  if (byId) parseId(image);
  else if (image.split(':').includes('')) {
    throw invalidParameter('imageReference', 'An image needs an id, or a publisher, offer, sku and version.');
  }
  if (!latestVersionFor({ surroundings }, body) && !surroundings.has(image)) {
    const code = byId ? 'NotFound' : 'PlatformImageNotFound';
    throw new AzureError(code, `The image '${image}' is not available.`, { target: 'imageReference' });
  }
  for (const id of Object.keys(body.identity?.userAssignedIdentities ?? {})) {
    parseId(id, { type: TYPES.identity });
    if (!surroundings.has(id))
      throw new AzureError('FailedIdentityOperation', `Identity '${id}' was not found.`);
  }
}

function checkDisks({ disks }: AzureCloud, vm: Candidate, size: Size): void {
  const { storageProfile, additionalCapabilities } = vm.body.properties;
  const { osDisk, dataDisks = [] } = storageProfile;
  if (new Set(dataDisks.map(({ lun }) => lun)).size < dataDisks.length) {
    throw invalidParameter('dataDisk.lun', 'Two data disks have the same LUN.');
  }
  if (osDisk.diffDiskSettings && osDisk.deleteOption === 'Detach') {
    throw invalidParameter('osDisk.deleteOption', 'An ephemeral OS disk cannot be detached.');
  }
  const names = new Set<string>();
  for (const { id, ref, name, sku } of disksOf(vm)) {
    checkName(ref);
    const existing = disks.get(id);
    if (names.has(name.toLowerCase()) || (existing && !same(existing.vm, vm.id))) {
      const message = `Disk ${name} already exists in resource group ${ref.group.toUpperCase()}. Only CreateOption.Attach is supported.`;
      throw new AzureError('ConflictingUserInput', message, { status: 409 });
    }
    names.add(name.toLowerCase());
    if (sku.startsWith('Premium') && !size.premiumIo) {
      throw invalidParameter('storageAccountType', `The VM size ${size.name} does not support ${sku}.`);
    }
    if (sku === 'UltraSSD_LRS' && !additionalCapabilities?.ultraSSDEnabled) {
      throw invalidParameter('storageAccountType', `${sku} needs additionalCapabilities.ultraSSDEnabled.`);
    }
  }
}

function checkNics(cloud: AzureCloud, vm: Candidate, size: Size): void {
  for (const id of nicIdsOf(vm.body)) {
    parseId(id, { type: TYPES.nic });
    const nic = cloud.nics.get(id);
    if (nic?.location !== vm.body.location) throw new AzureError('NotFound', `Resource ${id} not found.`);
    if (nic.vm && !same(nic.vm, vm.id)) throw nicInUse(nic);
    checkNotReserved(cloud, nic, vm.id);
    if (nic.provisioning !== 'Succeeded') {
      const message = `Cannot proceed because resource ${id} is in ${nic.provisioning} state.`;
      throw new AzureError('ReferencedResourceNotProvisioned', message);
    }
    if (nic.body.properties.enableAcceleratedNetworking && !size.acceleratedNetworking) {
      const message = `VM size ${size.name} is not compatible with enabling Accelerated Networking on ${id}.`;
      throw new AzureError('VMSizeIsNotPermittedToEnableAcceleratedNetworking', message);
    }
  }
}
