// Where the Price List API is. Only a few regions serve it, each for its whole partition.
import type { EC2Client } from '@aws-sdk/client-ec2';

type Client = { config: Pick<EC2Client['config'], 'isCustomEndpoint' | 'serviceConfiguredEndpoint'> };

export interface PriceService {
  /** The region that serves it, and that requests are signed for. Undefined in a partition without one. */
  region?: string;
  /** Undefined where only the prices themselves can tell. */
  currency?: string;
}

/** The SDK knows the partition of any region, a new one too, and shows it in EC2's host name. */
export function priceServiceOf({ config }: Pick<EC2Client, 'config'>, region: string): PriceService {
  const { hostname } = config.endpointProvider({ Region: region, UseFIPS: false, UseDualStack: false }).url;
  if (hostname.endsWith('.amazonaws.com.cn')) return { region: 'cn-northwest-1', currency: 'CNY' };
  if (hostname.endsWith('.amazonaws.eu')) return { region: 'eusc-de-east-1' };
  if (!hostname.endsWith('.amazonaws.com') || region.startsWith('us-gov-')) return { currency: 'USD' };
  const nearest = region.startsWith('eu-')
    ? 'eu-central-1'
    : region.startsWith('ap-')
      ? 'ap-south-1'
      : 'us-east-1';
  return { region: nearest, currency: 'USD' };
}

/** By Infrastructure, a variable or the SDK's config file. */
export async function isOverridden({ config }: Client): Promise<boolean> {
  return Boolean(config.isCustomEndpoint || (await config.serviceConfiguredEndpoint?.()));
}
