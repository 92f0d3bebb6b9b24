// A Network's whole life, through the CLI, the controller and the real actuators.
import { EC2 } from '@aws-sdk/client-ec2';
import {
  DescribeLoadBalancersCommand,
  ElasticLoadBalancingV2Client,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { ListHostedZonesCommand, Route53Client } from '@aws-sdk/client-route-53';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  allAwsResources,
  awsDuplicates,
  awsNetwork,
  failNatGateways,
  scriptNatGatewayReads,
} from '../support/aws-network.js';
import { azureInventory, deleteAzureSubnet, readyAzureNetwork } from '../support/azure-network.js';
import { sharedStack, untilCondition, untilMachines } from '../support/fleet.js';
import { AMI, awsProviderSpec, machine, startMoto, until } from '../support/index.js';
import { endpointsAt, install, installConfig, network, untilNetwork } from '../support/networks.js';

const REGION = 'ap-southeast-3';
const ZONES = [`${REGION}a`, `${REGION}b`];

const stack = sharedStack({
  clouds: ['aws', 'azure'],
  env: { DROVER_MISSING_TIMEOUT: '10s', DROVER_AWS_RATE_SCALE: '100', DROVER_AZURE_RATE_SCALE: '100' },
  simulator: { autoProvisionNetwork: false },
});

const awsConfig = (url, amiID) =>
  installConfig(
    { aws: { region: REGION, amiID, userTags: { costCenter: 420 }, serviceEndpoints: endpointsAt(url) } },
    ZONES,
  );
const onAws = (name, zones = ZONES, metadata = {}) =>
  network(name, { aws: { region: REGION, zones } }, metadata);

async function remove(name) {
  await stack.delete('Network', name);
  await untilNetwork(stack, name);
  expect(await awsNetwork(stack.cloud)).toEqual([]);
}

describe('from an install-config to provisioned workers, and back to an empty account', () => {
  it('on AWS', async () => {
    await stack.cloud.configure({ readLagMs: 150 });
    const { output, uninstall } = await install(stack, 'shop-aws', awsConfig(stack.awsEndpoint, AMI));
    expect(output).toContain('network/shop-aws: Ready');
    const subnets = (await awsNetwork(stack.cloud, 'Subnet')).filter(({ name }) =>
      name.includes('-private-'),
    );
    expect(subnets.map(({ name, tags }) => [name, tags.costCenter]).sort()).toEqual(
      ZONES.map((zone) => [`shop-aws-private-${zone}`, '420']),
    );
    const instances = await stack.cloud.liveInstances();
    expect(instances.map(({ subnetId }) => subnetId).sort()).toEqual(subnets.map(({ id }) => id).sort());
    expect(await awsNetwork(stack.cloud, 'DnsRecord')).toMatchObject([
      { id: expect.stringContaining('api-int.shop.example.com') },
    ]);

    const built = (await awsNetwork(stack.cloud)).length;
    await stack.delete('Network', 'shop-aws');
    const { message } = await until('the Machines to hold it', async () => {
      const { status } = await stack.get('Network', 'shop-aws');
      return status.message && status;
    });
    for (const { metadata } of await stack.list('Machine')) expect(message).toContain(metadata.name);
    expect(await awsNetwork(stack.cloud)).toHaveLength(built);

    await uninstall();
    expect([await awsNetwork(stack.cloud), await stack.cloud.liveInstances()]).toEqual([[], []]);
  });

  it('on Azure', async () => {
    const { uninstall } = await install(
      stack,
      'shop-az',
      installConfig({ azure: { region: 'eastus2', userTags: { costCenter: 420 } } }, ['1', '2']),
    );
    await untilMachines(stack, 2);
    expect(await azureInventory(stack.cloud)).toEqual(expect.arrayContaining(readyAzureNetwork('shop-az')));
    await uninstall();
    expect(await azureInventory(stack.cloud)).toEqual([]);
  });

  // The services' own endpoint is the simulator, so only the install-config leads them to moto.
  it('on moto', { timeout: 300_000 }, async () => {
    const moto = await startMoto();
    onTestFinished(moto.stop);
    const options = {
      region: REGION,
      endpoint: moto.url,
      credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
    };
    const client = new EC2(options);
    const describeAll = async (what) => (await client[`describe${what}`]({}))[what];
    const inventory = async () => {
      const kinds = [
        'Vpcs',
        'Subnets',
        'InternetGateways',
        'Addresses',
        'NatGateways',
        'RouteTables',
        'SecurityGroups',
      ];
      const isOurs = ({ Tags = [], State }) =>
        State !== 'deleted' && Tags.some(({ Key }) => Key === 'costCenter');
      const counts = await Promise.all(
        kinds.map(async (kind) => [kind, (await describeAll(kind)).filter(isOurs).length]),
      );
      const { Reservations } = await client.describeInstances({});
      const { HostedZones } = await new Route53Client(options).send(new ListHostedZonesCommand({}));
      const { LoadBalancers } = await new ElasticLoadBalancingV2Client(options).send(
        new DescribeLoadBalancersCommand({}),
      );
      const running = Reservations.flatMap(({ Instances }) => Instances).filter(
        ({ State }) => State.Name !== 'terminated',
      );
      return {
        ...Object.fromEntries(counts),
        instances: running.length,
        zones: HostedZones.length,
        balancers: LoadBalancers.length,
      };
    };

    // The one thing that must exist already. moto tells the service from the credential's scope.
    const profile = await fetch(moto.url, {
      method: 'POST',
      headers: { authorization: 'AWS4-HMAC-SHA256 Credential=dummy/20260101/us-east-1/iam/aws4_request' },
      body: new URLSearchParams({
        Action: 'CreateInstanceProfile',
        InstanceProfileName: 'shop-moto-worker-profile',
      }),
    });
    expect(profile.status).toBe(200);
    const [{ ImageId }] = await describeAll('Images');
    const { uninstall } = await install(stack, 'shop-moto', awsConfig(moto.url, ImageId));
    expect(await inventory()).toMatchObject({
      Vpcs: 1,
      Subnets: 4,
      NatGateways: 2,
      instances: 2,
      zones: 1,
      balancers: 1,
    });

    // Every resource is read meanwhile, and only this one may be taken for deleted.
    const statusOf = async () => (await stack.get('Network', 'shop-moto')).status;
    const route = (await statusOf()).resources.find(({ kind }) => kind === 'Route');
    await client.deleteRoute({ RouteTableId: route.id.split('/')[0], DestinationCidrBlock: '0.0.0.0/0' });
    const touched = async () =>
      (await statusOf()).resources.filter((each) => each.replacements || each.state !== 'Ready');
    await expect.poll(touched, { timeout: 60_000 }).toEqual([{ ...route, replacements: 1 }]);

    await uninstall();
    expect(Object.entries(await inventory()).filter(([, count]) => count > 0)).toEqual([]);
    expect((await stack.cloud.requests()).filter(({ action }) => action.startsWith('Create'))).toEqual([]);
  });
});

it('rides out flickering reads of its gateways, for a Machine that came first, and gains a zone', async () => {
  await scriptNatGatewayReads(stack.cloud);
  onTestFinished(() => scriptNatGatewayReads(stack.cloud, []));
  const named = (name) => ({ filters: [{ name: 'tag:Name', values: [name] }] });
  const providerSpec = awsProviderSpec({
    placement: { region: REGION, availabilityZone: ZONES[1] },
    subnet: named(`test-private-${ZONES[1]}`),
  });
  await stack.apply(machine('early', { providerSpec }));
  await untilCondition(stack, 'early', 'InstanceExists', 'no subnet matches');
  await stack.apply(onAws('test', [ZONES[1]]));
  await untilCondition(stack, 'early', 'NetworkReady', 'waiting for Network test');
  await untilMachines(stack, 1);
  await stack.apply(onAws('test'));
  await untilNetwork(stack, 'test', 'Ready');

  const gateways = (await allAwsResources(stack.cloud)).filter(
    ({ kind, name }) => kind === 'NatGateway' && name.startsWith('test-'),
  );
  expect(gateways).toMatchObject(ZONES.map(() => ({ state: 'available', details: { answersLeft: [] } })));
  expect(await stack.cloud.requests({ action: 'CreateNatGateway' })).toHaveLength(2);
  expect(await awsDuplicates(stack.cloud)).toEqual([]);
  await stack.delete('Machine', 'early');
  await remove('test');
});

it("shows a failed gateway's code and message in get, history and the metrics, and tries again when asked", async () => {
  const failure = { code: 'InternalError', message: 'Network interface eni-0a1b is in an invalid state.' };
  await failNatGateways(stack.cloud, failure);
  const manifest = onAws('doomed', [ZONES[0]]);
  const applied = await stack.cli(['apply', '-f', '-', '--wait'], { stdin: JSON.stringify(manifest) });
  const words = `${failure.code}: ${failure.message}`;
  expect(applied).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
  expect(await stack.cloud.requests({ action: 'CreateNatGateway' })).toHaveLength(4);

  for (const command of ['get', 'history'])
    expect((await stack.cli([command, 'network', 'doomed'])).stdout).toContain(words);
  const sample = (name, labels, value) => ({
    name,
    labels: expect.objectContaining({ name: 'doomed', ...labels }),
    value,
  });
  await expect
    .poll(stack.scrape, { timeout: 20_000 })
    .toEqual(
      expect.arrayContaining([
        sample('drover_network_phase', { phase: 'Failed' }, 1),
        sample('drover_network_resource_failed', { kind: 'NatGateway', ...failure }, 1),
        sample('drover_network_resource_failures_total', { code: failure.code }, 4),
      ]),
    );

  await stack.cloud.clearFaults();
  await stack.apply(onAws('doomed', [ZONES[0]], { annotations: { 'drover.dev/retry': '1' } }));
  await untilNetwork(stack, 'doomed', 'Ready');
  expect(await awsNetwork(stack.cloud, 'NatGateway')).toHaveLength(1);
  await remove('doomed');
});

describe('what is deleted by hand', { timeout: 180_000 }, () => {
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
  const untilState = (name, kind, state) =>
    until(
      `a ${kind} to be ${state}`,
      async () =>
        (await stack.get('Network', name)).status.resources.some(
          (each) => each.kind === kind && each.state === state,
        ),
      { timeoutMs: 60_000 },
    );

  it('on AWS: a gateway is made again, and the route follows it', async () => {
    await stack.apply(onAws('mended', [ZONES[0]]));
    await untilNetwork(stack, 'mended', 'Ready');
    const [{ id: NatGatewayId }] = await awsNetwork(stack.cloud, 'NatGateway');
    const ec2 = new EC2({ region: REGION, endpoint: stack.awsEndpoint, credentials });
    await ec2.deleteNatGateway({ NatGatewayId });
    await untilState('mended', 'NatGateway', 'Missing');
    const routes = async () =>
      (await ec2.describeRouteTables({})).RouteTables.flatMap(({ Routes }) => Routes);
    const route = await until(
      'a route to a new gateway',
      async () => (await routes()).find((each) => each.NatGatewayId && each.State === 'active'),
      { timeoutMs: 60_000 },
    );
    expect(await awsNetwork(stack.cloud, 'NatGateway')).toMatchObject([{ id: route.NatGatewayId }]);

    // No other resource has been taken for deleted, though each has been read many times by now.
    const { resources } = await untilNetwork(stack, 'mended', 'Ready');
    expect(resources.filter(({ replacements }) => replacements).map(({ kind }) => kind)).toEqual([
      'NatGateway',
      'Route',
    ]);
    await remove('mended');
  });

  it('on Azure: a subnet is made again', async () => {
    await stack.apply(network('patched', { azure: { location: 'eastus2' } }));
    const { resources } = await untilNetwork(stack, 'patched', 'Ready');
    await deleteAzureSubnet(stack, resources.at(-1).id);
    await untilState('patched', 'Subnet', 'Missing');
    await until(
      'the new subnet',
      async () => {
        const { status } = await stack.get('Network', 'patched');
        return status.phase === 'Ready' && status.resources.at(-1).replacements === 1;
      },
      { timeoutMs: 60_000 },
    );
    expect(await azureInventory(stack.cloud)).toEqual(readyAzureNetwork('patched'));
    await remove('patched');
    expect(await azureInventory(stack.cloud)).toEqual([]);
  });
});
