import type { IdRules } from '../cloud.js';

const PROVIDER_ID =
  /^azure:\/\/\/?(subscriptions\/[^/\s]+\/resourcegroups\/[^/\s]+\/providers\/microsoft\.compute\/virtualmachines\/[^/\s]+)$/;

/** Azure reports one resource group in several letter cases, so an instance's id is its resource id in lower case. */
export const ids: IdRules = {
  form: 'azure:///subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Compute/virtualMachines/NAME',
  parse(providerId) {
    const [, resource] = PROVIDER_ID.exec(providerId.toLowerCase()) ?? [];
    return resource ? { instanceId: `/${resource}`, zone: '' } : undefined;
  },
  canonical: (instanceId) => `azure://${instanceId}`,
};
