// What a request's api-version changes. Versions are dates, so they compare as text.
import type { World } from '../../core/world.js';
import { isRecord, type VmBody } from '../model/bodies.js';
import { AzureError } from '../model/errors.js';
import { TYPES } from '../model/ids.js';

/** Before this, a VM's If-Match and If-None-Match are ignored. */
export const VM_CONDITIONS_SINCE = '2023-09-01';
const TRUSTED_LAUNCH_DEFAULT_SINCE = '2025-11-01';

const MEMBERS_SINCE: Record<string, Record<string, string>> = {
  [TYPES.vm]: {
    encryptionAtHost: '2020-06-01',
    securityType: '2020-12-01',
    deleteOption: '2021-03-01',
    capacityReservation: '2021-04-01',
    securityEncryptionType: '2021-11-01',
  },
  [TYPES.nic]: { deleteOption: '2021-02-01' },
};

export const apiVersionOf = (url: URL): string => url.searchParams.get('api-version') ?? '';

export function checkApiVersion({ config }: World, version: string, type: string, body: unknown): void {
  if (version === '')
    throw new AzureError('MissingApiVersionParameter', 'The api-version query parameter is required.');
  if (!/^\d{4}-\d\d-\d\d(?:-preview)?$/.test(version))
    throw new AzureError('InvalidApiVersionParameter', `The api-version '${version}' is invalid.`);
  if (config.newestApiVersion !== '' && version > config.newestApiVersion) {
    const message = `No registered resource provider found for API version '${version}' and type '${type}'.`;
    throw new AzureError('NoRegisteredProviderFound', message);
  }
  const [unknown] =
    Object.entries(MEMBERS_SINCE[type] ?? {}).find(([name, since]) => version < since && has(body, name)) ??
    [];
  if (unknown)
    throw new AzureError('BadRequest', `Could not find member '${unknown}' in version ${version}.`);
}

function has(value: unknown, member: string): boolean {
  if (!isRecord(value) && !Array.isArray(value)) return false;
  return Object.entries(value).some(
    ([key, inner]) => key === member || (key !== 'tags' && has(inner, member)),
  );
}

/** A managed image cannot boot with trusted launch, so its VM goes without. */
export function withSecurityDefault({ config }: World, version: string, body: VmBody): VmBody {
  const { securityProfile, storageProfile } = body.properties;
  const applies =
    config.trustedLaunchDefault &&
    version >= TRUSTED_LAUNCH_DEFAULT_SINCE &&
    !securityProfile?.securityType &&
    !/\/Microsoft\.Compute\/images\//i.test(storageProfile.imageReference.id ?? '');
  if (!applies) return body;
  const uefiSettings = { secureBootEnabled: true, vTpmEnabled: true };
  const trusted = { ...securityProfile, securityType: 'TrustedLaunch', uefiSettings };
  return { ...body, properties: { ...body.properties, securityProfile: trusted } };
}
