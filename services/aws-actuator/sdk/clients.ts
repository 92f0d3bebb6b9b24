import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingClient } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Pricing } from '@aws-sdk/client-pricing';
import type * as Route53Sdk from '@aws-sdk/client-route-53';
import { STSClient } from '@aws-sdk/client-sts';
import type { AwsCredentialIdentity } from '@smithy/types';
import { noPriceService } from '../../../libs/cloud-call/offerings.js';
import type { AwsPlatform } from '../inputs.js';
import { type Instruments, instrument } from './middleware.js';
import { isOverridden, priceServiceOf } from './price-service.js';
import type { Transport } from './transport.js';

// The SDK's versions are pinned to ones that support Node 20, so its notice only clutters the log.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

export interface ClientOptions extends Omit<Instruments, 'secrets'> {
  region: string;
  endpoints: AwsPlatform['serviceEndpoints'];
  transport: Transport;
}

export interface Clients {
  ec2: EC2Client;
  elb: ElasticLoadBalancingClient;
  elbv2: ElasticLoadBalancingV2Client;
  sts: STSClient;
  /** Loaded at first use, since only a Network with a private domain needs it. */
  route53(): Promise<Route53>;
  /** Likewise, since only checks need them. */
  forChecks(): Promise<CheckClients>;
  /** Likewise. Fails where no price service may be asked. */
  forPrices(): Promise<Pricing>;
}

interface Route53 {
  client: Route53Sdk.Route53Client;
  sdk: typeof Route53Sdk;
}

/** The credentials are fixed: the SDK's own refresh would call STS in the background, for no object. */
export function createClients(options: ClientOptions, credentials: AwsCredentialIdentity): Clients {
  const ec2 = new EC2Client(configOf('ec2', options, credentials));
  const elb = new ElasticLoadBalancingClient(configOf('elasticloadbalancing', options, credentials));
  const elbv2 = new ElasticLoadBalancingV2Client(configOf('elasticloadbalancing', options, credentials));
  const instruments = { ...options, secrets: secretsOf(credentials) };
  instrument(ec2.middlewareStack, 'ec2', instruments);
  instrument(elb.middlewareStack, 'elb', instruments);
  instrument(elbv2.middlewareStack, 'elbv2', instruments);
  let route53: Promise<Route53> | undefined;
  const sts = createStsClient(options, credentials);
  let forChecks: Promise<CheckClients> | undefined;
  return {
    ec2,
    elb,
    elbv2,
    sts,
    route53: () => (route53 ??= createRoute53(options, credentials)),
    forChecks: () => (forChecks ??= createCheckClients(options, credentials)),
    forPrices: () => createPricing(options, credentials, ec2, [ec2, elb, elbv2, sts]),
  };
}

/** Whoever has redirected other endpoints may be cut off from AWS's own, or not be on AWS at all. */
async function createPricing(
  options: ClientOptions,
  credentials: AwsCredentialIdentity,
  ec2: EC2Client,
  others: Parameters<typeof isOverridden>[0][],
): Promise<Pricing> {
  const sdk = await import('@aws-sdk/client-pricing');
  const { region } = priceServiceOf(ec2, options.region);
  const pricing = new sdk.Pricing({
    ...configOf('pricing', options, credentials),
    region: region ?? options.region,
  });
  if (!(await isOverridden(pricing))) {
    const remedy = 'give one as the service endpoint "pricing", or apply a PriceList';
    if (!region) throw noPriceService(`the partition of ${options.region} has no price service; ${remedy}`);
    if (options.endpoints?.length || (await Promise.all(others.map(isOverridden))).includes(true))
      throw noPriceService(
        `other endpoints are overridden, so AWS's own price service is not asked; ${remedy}`,
      );
  }
  instrument(pricing.middlewareStack, 'pricing', { ...options, secrets: secretsOf(credentials) });
  return pricing;
}

type CheckClients = Awaited<ReturnType<typeof createCheckClients>>;

async function createCheckClients(options: ClientOptions, credentials: AwsCredentialIdentity) {
  const { IAM } = await import('@aws-sdk/client-iam');
  const { KMS } = await import('@aws-sdk/client-kms');
  const { ServiceQuotas } = await import('@aws-sdk/client-service-quotas');
  const iamConfig = configOf('iam', options, credentials);
  const iam = new IAM({ ...iamConfig, region: signingRegionOf(new IAM(iamConfig), options.region) });
  const kms = new KMS(configOf('kms', options, credentials));
  const quotas = new ServiceQuotas(configOf('servicequotas', options, credentials));
  const instruments = { ...options, secrets: secretsOf(credentials) };
  instrument(iam.middlewareStack, 'iam', instruments);
  instrument(kms.middlewareStack, 'kms', instruments);
  instrument(quotas.middlewareStack, 'servicequotas', instruments);
  return { iam, kms, quotas };
}

/** A partition has one Route 53 and one IAM, each signed for one region. Given an endpoint, the SDK would forget that. */
function signingRegionOf(
  { config }: { config: Pick<Route53Sdk.Route53Client['config'], 'endpointProvider'> },
  Region: string,
): string {
  const { properties } = config.endpointProvider({ Region, UseFIPS: false, UseDualStack: false });
  return properties?.authSchemes?.[0]?.signingRegion ?? Region;
}

async function createRoute53(options: ClientOptions, credentials: AwsCredentialIdentity): Promise<Route53> {
  const sdk = await import('@aws-sdk/client-route-53');
  const config = configOf('route53', options, credentials);
  const region = signingRegionOf(new sdk.Route53Client(config), options.region);
  const client = new sdk.Route53Client({ ...config, region });
  instrument(client.middlewareStack, 'route53', { ...options, secrets: secretsOf(credentials) });
  return { client, sdk };
}

/** Without credentials it can only exchange a web identity token, a call that is not signed. */
export function createStsClient(options: ClientOptions, credentials?: AwsCredentialIdentity): STSClient {
  const sts = new STSClient(configOf('sts', options, credentials));
  instrument(sts.middlewareStack, 'sts', { ...options, secrets: secretsOf(credentials) });
  return sts;
}

function configOf(
  name: string,
  { region, endpoints, transport }: ClientOptions,
  keys?: AwsCredentialIdentity,
) {
  const endpoint = endpoints?.find((entry) => entry.name === name)?.url;
  return {
    region,
    credentials: keys
      ? { ...keys, expiration: undefined }
      : () => Promise.reject(new Error('no credentials')),
    maxAttempts: 1,
    requestHandler: transport.requestHandler,
    // The SDK refuses an endpoint beside these two, which the environment may have switched on.
    ...(endpoint && { endpoint, useFipsEndpoint: false, useDualstackEndpoint: false }),
  };
}

function secretsOf(credentials: AwsCredentialIdentity | undefined) {
  return [credentials?.accessKeyId, credentials?.secretAccessKey, credentials?.sessionToken];
}
