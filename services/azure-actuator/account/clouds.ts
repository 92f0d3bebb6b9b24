import { fault } from '../../../libs/cloud-call/failure.js';
import { invalidInfrastructure } from '../../../libs/cloud-call/inputs.js';
import { noPriceService } from '../../../libs/cloud-call/offerings.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { AZURE_STACK_REFUSAL } from '../../../libs/providers/azure/platform.js';
import type { InfrastructureStatus } from '../../../libs/resources/infrastructure.js';
import type { Endpoints } from '../sdk/clients.js';

export type AzurePlatform = NonNullable<NonNullable<InfrastructureStatus['platformStatus']>['azure']>;

/** From the actuator's own settings. Empty means unset. */
export interface Overrides {
  armEndpoint: string;
  authorityHost: string;
  pricesEndpoint?: string;
}

const CLOUDS = {
  AzurePublicCloud: { arm: 'https://management.azure.com', login: 'https://login.microsoftonline.com' },
  AzureUSGovernmentCloud: {
    arm: 'https://management.usgovcloudapi.net',
    login: 'https://login.microsoftonline.us',
  },
  AzureChinaCloud: { arm: 'https://management.chinacloudapi.cn', login: 'https://login.chinacloudapi.cn' },
  AzureGermanCloud: {
    arm: 'https://management.microsoftazure.de',
    login: 'https://login.microsoftonline.de',
  },
};

/** A URL that someone spelled out wins over a cloud's name. The token is always for the named cloud. */
export function endpointsOf(
  { cloudName = 'AzurePublicCloud', armEndpoint }: AzurePlatform,
  overrides: Overrides,
): Endpoints {
  // Not INVALID: the fault is in Infrastructure, and mending that must be enough.
  if (cloudName === 'AzureStackCloud')
    throw fault(ErrorClass.TRANSIENT, 'UnsupportedCloud', AZURE_STACK_REFUSAL);
  if (armEndpoint && !isHttps(armEndpoint))
    throw invalidInfrastructure('armEndpoint must be an https:// URL');
  if (overrides.authorityHost && !isHttps(overrides.authorityHost))
    throw fault(ErrorClass.TRANSIENT, 'ClientMisconfigured', 'AZURE_AUTHORITY_HOST must be an https:// URL');
  const cloud = CLOUDS[cloudName];
  return {
    arm: (armEndpoint || overrides.armEndpoint || cloud.arm).replace(/\/$/, ''),
    login: (overrides.authorityHost || cloud.login).replace(/\/$/, ''),
    scope: `${cloud.arm}/.default`,
  };
}

/** Whoever has redirected other endpoints may be cut off from Azure's own, or not be on Azure at all. */
export function pricesEndpointOf(platform: AzurePlatform, overrides: Overrides): string {
  if (overrides.pricesEndpoint) return overrides.pricesEndpoint.replace(/\/$/, '');
  const { arm, login } = endpointsOf(platform, overrides);
  if (arm === CLOUDS.AzurePublicCloud.arm && login === CLOUDS.AzurePublicCloud.login)
    return 'https://prices.azure.com';
  throw noPriceService(
    "Azure's price service is asked only for the public cloud at its own endpoints; set DROVER_AZURE_PRICES_ENDPOINT, or apply a PriceList",
  );
}

const isHttps = (url: string) => url.startsWith('https://') && URL.canParse(url);
