import type { IdRules } from '../cloud.js';

/** One VM's id comes with and without its zone. */
const PROVIDER_ID = /^aws:\/\/\/{0,2}(?:([a-z0-9-]+)\/)?(i-[0-9a-z]+)$/;

export function awsProviderId(zone: string, instanceId: string): string {
  return zone === '' ? `aws:///${instanceId}` : `aws:///${zone}/${instanceId}`;
}

export const ids: IdRules = {
  form: awsProviderId('ZONE', 'INSTANCE-ID'),
  parse(providerId) {
    const [, zone = '', instanceId] = PROVIDER_ID.exec(providerId) ?? [];
    return instanceId ? { instanceId, zone } : undefined;
  },
  canonical: (instanceId) => awsProviderId('', instanceId),
};
