// What Azure is known to refuse, whatever the subscription holds.
import type { Report } from '../../schema/report.js';
import { DEFAULT_NAMESPACE, Label } from '../../schema/well-known.js';
import { listAt, textAt } from '../../util/json.js';
import type { MachineFacts } from '../cloud.js';
import type { AzureProviderSpec } from './provider-spec.js';

export const MAX_NAME = { Linux: 64, Windows: 15, disk: 80, publicIp: 63 };
export const MAX_TAGS = 45;
/** One character, a hyphen and the suffix that a Machine's second VM gets. */
const SHORTEST_ROOM = 7;
const MAX_TAG = { name: 512, value: 256 };
const MAX_DISK_GB = { os: 4095, data: 32_767, ultra: 65_536 };
const ULTRA = 'UltraSSD_LRS';
const ONLY_FOR_DATA = [ULTRA, 'PremiumV2_LRS'];

const NAMED_FIELDS = {
  resourceGroup: 90,
  networkResourceGroup: 90,
  vnet: 64,
  subnet: 80,
  securityGroup: 80,
  publicLoadBalancer: 80,
  internalLoadBalancer: 80,
};

export function checkAzureLimits(spec: AzureProviderSpec, facts: MachineFacts, report: Report): void {
  checkVmName(spec, facts, report);
  checkNames(spec, report);
  checkTags(spec, facts, report.at('tags'));
  checkDisks(spec, report);
  checkPlacement(spec, report);
  if (spec.sshPublicKey && !publicKeyOf(spec))
    report.at('sshPublicKey').error('must be an OpenSSH public key, encoded in base64');
}

/** Empty if there is none, or it is not one. */
export function publicKeyOf({ sshPublicKey = '' }: AzureProviderSpec): string {
  const key = Buffer.from(sshPublicKey, 'base64').toString().trim();
  return /^(?:ssh|ecdsa|sk)-\S+ \S+/.test(key) ? key : '';
}

function checkVmName({ osDisk, publicIP }: AzureProviderSpec, facts: MachineFacts, report: Report): void {
  const { nameLength, nameStem, namespace, labels } = facts;
  const requireRoom = (room: number, at: Report, why: string) => {
    // In any other namespace the VM's name gets a suffix, and is cut to fit.
    if (namespace !== DEFAULT_NAMESPACE || nameLength <= room) return;
    at.error(
      `${why}, so a Machine's name may have at most ${room} characters, not ${nameLength}; shorten metadata.name`,
    );
  };

  const system = osDisk.osType ?? 'Linux';
  const atSystem = report.at('osDisk', 'osType');
  requireRoom(MAX_NAME[system], atSystem, `a ${system} VM is named after its Machine`);
  if (
    system === 'Windows' &&
    (nameStem.includes('.') || (/^\d+$/.test(nameStem) && nameStem.length === nameLength))
  )
    atSystem.error('the name of a Windows VM can neither hold a "." nor be all digits; change metadata.name');

  if (!publicIP) return;
  const cluster = textAt(labels, Label.cluster);
  const room = MAX_NAME.publicIp - cluster.length - 1;
  const why = "the address's DNS label is the cluster id and the Machine's name";
  if (room < SHORTEST_ROOM) report.at('publicIP').error(`${why}, and the cluster id leaves no room for that`);
  else requireRoom(room, report.at('publicIP'), why);
  if (/^\d/.test(cluster)) report.at('publicIP').error(`${why}, and must start with a letter`);
}

function checkNames(spec: AzureProviderSpec, report: Report): void {
  const check = (name: string | undefined, longest: number, at: Report) => {
    if (!name || (name.length <= longest && !/[/\\]|\.$/.test(name))) return;
    at.error(`must be a name of at most ${longest} characters, with no "/" or "\\", and no "." at its end`);
  };
  for (const [field, longest] of Object.entries(NAMED_FIELDS))
    check(spec[field as keyof typeof NAMED_FIELDS], longest, report.at(field));
  spec.applicationSecurityGroups?.forEach((name, index) => {
    check(name, NAMED_FIELDS.securityGroup, report.at('applicationSecurityGroups', index));
  });
}

function checkTags({ tags = {} }: AzureProviderSpec, { infrastructure }: MachineFacts, report: Report): void {
  for (const [name, value] of Object.entries(tags)) {
    if (name.length > MAX_TAG.name || /[/\\<>%&?]/.test(name))
      report
        .at(name)
        .error(`a tag's name may have at most ${MAX_TAG.name} characters, and none of / \\ < > % & ?`);
    if (value.length > MAX_TAG.value) report.at(name).error(`must have at most ${MAX_TAG.value} characters`);
  }
  const own = Object.keys(tags);
  const shared = listAt(infrastructure, 'platformStatus', 'azure', 'resourceTags').map((tag) =>
    textAt(tag, 'key'),
  );
  const { size } = new Set([...own, ...shared].map((name) => name.toLowerCase()));
  if (own.length <= MAX_TAGS && size > MAX_TAGS)
    report.error(`with Infrastructure's resourceTags there are ${size}, and at most ${MAX_TAGS} fit`);
}

function checkDisks({ osDisk, dataDisks = [], ultraSSDCapability }: AzureProviderSpec, report: Report): void {
  if (osDisk.diskSizeGB > MAX_DISK_GB.os)
    report.at('osDisk', 'diskSizeGB').error(`must be at most ${MAX_DISK_GB.os} for an OS disk`);
  if (ONLY_FOR_DATA.includes(osDisk.managedDisk?.storageAccountType ?? ''))
    report
      .at('osDisk', 'managedDisk', 'storageAccountType')
      .error('is a type that only a data disk can have');
  dataDisks.forEach(({ diskSizeGB, managedDisk }, index) => {
    const type = managedDisk?.storageAccountType ?? '';
    const largest = ONLY_FOR_DATA.includes(type) ? MAX_DISK_GB.ultra : MAX_DISK_GB.data;
    const at = report.at('dataDisks', index);
    if (diskSizeGB > largest) at.at('diskSizeGB').error(`must be at most ${largest}`);
    if (type === ULTRA && ultraSSDCapability === 'Disabled')
      at.at('managedDisk', 'storageAccountType').error(
        `cannot be ${ULTRA} while ultraSSDCapability is Disabled`,
      );
  });
}

function checkPlacement(spec: AzureProviderSpec, report: Report): void {
  const { availabilitySet, zone, spotVMOptions: spot, capacityReservationGroupID } = spec;
  if (availabilitySet && (zone || spot))
    report.at('availabilitySet').error(`cannot be combined with ${zone ? 'zone' : 'spotVMOptions'}`);
  if (spot && capacityReservationGroupID)
    report.at('capacityReservationGroupID').error('a spot VM cannot use a capacity reservation');
  const price = Number.parseFloat(spot?.maxPrice ?? '-1');
  if (price <= 0 && price !== -1)
    report.at('spotVMOptions', 'maxPrice').error('must be above 0, or -1 for the regular price');
}
