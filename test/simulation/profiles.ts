// What differs between the clouds.
import { devNull } from 'node:os';
import { Readable } from 'node:stream';
// The actuators load these at their first use, which would take real time in the middle of a run.
import '@aws-sdk/client-pricing';
import '@azure/arm-resources';
import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { DEMO_SUBSCRIPTION } from '../../cli/up/demo.js';
import { createAwsActuator } from '../../services/aws-actuator/actuator.js';
import { createAzureActuator } from '../../services/azure-actuator/actuator.js';
import { awsControl } from '../../services/cloud-simulator/aws/control.js';
import { decodeCall, jsonRequest, queryRequest } from '../../services/cloud-simulator/aws/wire/call.js';
import { azureControl } from '../../services/cloud-simulator/azure/control.js';
import { decodeArm } from '../../services/cloud-simulator/azure/wire/arm.js';
import { decodeLogin } from '../../services/cloud-simulator/azure/wire/login.js';
import { decodeRetailPrices } from '../../services/cloud-simulator/azure/wire/retail-prices.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  CLUSTER_ID,
  GROUP,
  LOCATION,
  REGION,
} from '../support/manifests.js';
import { network } from '../support/networks.js';

/** Never dialled: the SDKs' requests are handed to the simulator in this process. */
const NOWHERE = 'https://127.0.0.1:9';
/** Given none, the actuator makes a key, on a thread that the scheduler does not control. */
const SSH_KEY = Buffer.from('ssh-rsa AAAAB3NzaC1yc2E simulation').toString('base64');

const ZONE = `${REGION}a`;

// The AWS SDK takes its settings from the environment, and none of the user's may reach it.
for (const name of Object.keys(process.env)) if (/^AWS_(?!SDK_JS)/.test(name)) delete process.env[name];
Object.assign(process.env, {
  AWS_ENDPOINT_URL: NOWHERE,
  AWS_ENDPOINT_URL_PRICING: NOWHERE,
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
});

const aws = {
  name: 'aws',
  controlOf: (simulator) => awsControl(simulator.aws),
  providerSpec: (variant: number) =>
    awsProviderSpec({ instanceType: ['m6i.large', 'm6i.xlarge', 'c6i.large'][variant] }),
  types: ['m6i.large', 'm6i.xlarge', 'c6i.large', 'm5.large'],
  onDemandPrice: ({ aws: { catalog } }, name: string) => catalog.onDemand(catalog.typeOf(name)),
  asSpot: { spotMarketOptions: {} },
  network: network(CLUSTER_ID, { aws: { region: REGION, zones: [ZONE] } }),
  inNetwork: { subnet: { filters: [{ name: 'tag:Name', values: [`${CLUSTER_ID}-private-${ZONE}`] }] } },
  isOfNetwork: ({ created, state }) => created && state !== 'deleted' && state !== 'failed',
  bystander: () => ({ region: REGION, tags: { [`kubernetes.io/cluster/${CLUSTER_ID}`]: 'owned' } }),
  /** Another way to write the same provider id. */
  respell: ({ id }) => `aws:///${id}`,
  isLaunch: (action: string) => action === 'RunInstances',
  originOf: ({ tags, launchIndex }) => ({ launchId: tags['drover.dev/launch'], slot: launchIndex }),
  errors: {
    server: { code: 'InternalError', status: 500 },
    auth: { code: 'AuthFailure', status: 401 },
    throttled: { code: 'RequestLimitExceeded', status: 503 },
    capacity: { code: 'InsufficientInstanceCapacity', status: 500 },
    death: { code: 'Server.InternalError', message: 'The host gave out.' },
  },
  createActuator(ports, send) {
    const handle = async ({ body, headers }) => {
      const target = headers['x-amz-target'];
      const request = () =>
        target ? jsonRequest(target, new TextDecoder().decode(body)) : queryRequest(body);
      const reply = await send((cloud) => decodeCall(cloud.aws, request(), headers.authorization));
      const lowered = Object.entries(reply.headers).map(([name, value]) => [name.toLowerCase(), value]);
      const stream = Readable.from([Buffer.from(reply.body)]);
      return { response: { statusCode: reply.status, headers: Object.fromEntries(lowered), body: stream } };
    };
    return createAwsActuator({ ...ports, transport: { requestHandler: { handle }, close() {} } });
  },
};

const azure = {
  name: 'azure',
  controlOf: (simulator) => azureControl(simulator.azure),
  providerSpec: (variant: number) =>
    azureProviderSpec({
      sshPublicKey: SSH_KEY,
      ...[{}, { vmSize: 'Standard_D8s_v5' }, { publicIP: true }][variant],
    }),
  types: ['Standard_D4s_v3', 'Standard_D4s_v5', 'Standard_D8s_v5'],
  onDemandPrice: ({ azure: { sizes } }, name: string) => sizes.onDemand(sizes.get(name)),
  asSpot: { spotVMOptions: {} },
  network: network(CLUSTER_ID, { azure: { location: LOCATION } }),
  inNetwork: {
    resourceGroup: `${CLUSTER_ID}-rg`,
    networkResourceGroup: `${CLUSTER_ID}-rg`,
    subnet: `${CLUSTER_ID}-worker-subnet`,
  },
  isOfNetwork: ({ kind }) => !/^(?:virtualMachine|networkInterface|disk)$/.test(kind),
  bystander: (name: string) => ({
    name,
    subscription: DEMO_SUBSCRIPTION,
    resourceGroup: GROUP,
    region: LOCATION,
    deleteOption: 'Delete',
    tags: { [`kubernetes.io_cluster.${CLUSTER_ID}`]: 'owned' },
  }),
  respell: ({ id }) => `azure://${id.replace(GROUP, GROUP.toUpperCase())}`,
  isLaunch: (action: string) => action === 'VirtualMachines.CreateOrUpdate',
  originOf: ({ tags }) => ({ launchId: tags['drover.dev_launch'], slot: 0 }),
  errors: {
    server: { code: 'InternalServerError', status: 500 },
    auth: { code: 'AuthorizationFailed', status: 403 },
    throttled: { code: 'TooManyRequests', status: 429, retryAfterSeconds: 7 },
    capacity: { code: 'ZonalAllocationFailed', status: 409 },
    death: { code: 'InternalExecutionError', message: 'The host gave out.' },
    lateShortage: { code: 'ZonalAllocationFailed', message: 'The zone has no host for this size.' },
  },
  createActuator(ports, send) {
    const transport = async (request) => {
      const { method, url, body = '' } = request;
      const decoded = { method, url: new URL(url), headers: request.headers.toJSON(), body };
      const reply = await send(
        (cloud) =>
          decodeRetailPrices(cloud.azure, decoded) ??
          decodeLogin(cloud.azure.world, decoded) ??
          decodeArm(cloud.azure, decoded),
      );
      return {
        request,
        status: reply.status,
        headers: createHttpHeaders(reply.headers),
        bodyAsText: reply.body,
      };
    };
    const overrides = { armEndpoint: NOWHERE, authorityHost: NOWHERE, pricesEndpoint: NOWHERE };
    return createAzureActuator({ ...ports, env: {}, overrides, transport });
  },
};

export const PROFILES = [aws, azure];
export type Profile = (typeof PROFILES)[number];
