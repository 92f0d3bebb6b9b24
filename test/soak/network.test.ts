// Every create and delete of a Network is interrupted, under read lag and throttling.
import { createServer } from 'nice-grpc';
import pLimit from 'p-limit';
import { expect, onTestFinished, test } from 'vitest';
import { NetworkActuatorDefinition } from '../../libs/gen/drover/v1/network_actuator.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { connectGrpc } from '../../libs/service/grpc-client.js';
import { awsDuplicates, awsNetwork } from '../support/aws-network.js';
import { AZURE_NETWORK_WRITES, azureInventory, readyAzureNetwork } from '../support/azure-network.js';
import { startStack, until } from '../support/index.js';
import { network, untilNetwork } from '../support/networks.js';

const LIMIT_MS = 900_000;
const CLOUDS = ['aws', 'azure'];
const MANIFESTS = [
  network('aws', { aws: { region: 'eu-west-1', zones: ['eu-west-1a'], privateDomain: 'shop.example.com' } }),
  network('azure', { azure: { location: 'eastus2' } }),
];
const AWS_THINGS =
  'Vpc InternetGateway Subnet NatGateway RouteTable Route SecurityGroup LoadBalancer TargetGroup Listener HostedZone';
const AWS_OTHER_WRITES = `AllocateAddress ReleaseAddress AttachInternetGateway DetachInternetGateway AssociateRouteTable
  DisassociateRouteTable AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress ModifyVpcAttribute SetSubnets
  ChangeResourceRecordSets ChangeTagsForResource ReplaceRoute`;
const WRITES = {
  aws: [
    ...AWS_THINGS.split(' ').flatMap((thing) => [`Create${thing}`, `Delete${thing}`]),
    ...AWS_OTHER_WRITES.split(/\s+/),
  ],
  azure: AZURE_NETWORK_WRITES,
};

const tookEffect = ({ result }) => ['created', 'accepted'].includes(result.$case);

/** Stands between the controller and an actuator, where each write can be told by its resource. */
async function tap(stack, cloud, onWrite, plans) {
  const { client, close } = connectGrpc(NetworkActuatorDefinition, {
    address: stack.addresses[`${cloud}-actuator`].grpc,
    token: readCredential(stack.dataDir, 'grpc-token'),
    actor: 'test',
    deadlineMs: 60_000,
    connectMs: 30_000,
  });
  const write =
    (method) =>
    (request, { signal }) =>
      onWrite(
        cloud,
        `${cloud} ${method} ${request.target.resource.key} ${request.id ?? ''}`,
        () => client[method](request),
        signal,
      );
  const server = createServer();
  server.add(NetworkActuatorDefinition, {
    async planNetwork(request) {
      const reply = await client.planNetwork(request);
      if (reply.result.$case === 'plan') plans[cloud] = reply.result.value.resources;
      return reply;
    },
    readResource: (request) => client.readResource(request),
    createResource: write('createResource'),
    deleteResource: write('deleteResource'),
  });
  const port = await server.listen('127.0.0.1:0');
  onTestFinished(() => {
    server.forceShutdown();
    close();
  });
  return [`DROVER_${cloud.toUpperCase()}_ACTUATOR`, `127.0.0.1:${port}`];
}

/** Builds and removes a Network on each cloud. `interrupter` notes each step that it has cut off. */
async function liveThrough(interrupter) {
  const stack = await startStack({
    metrics: false,
    clouds: CLOUDS,
    env: { DROVER_MISSING_TIMEOUT: '3s', DROVER_AWS_RATE_SCALE: '20', DROVER_AZURE_RATE_SCALE: '20' },
    simulator: { readLagMs: 600, rateLimits: true },
  });
  onTestFinished(stack.stop);
  const [cutOff, plans, env] = [new Set(), {}, {}];
  const onWrite = interrupter(stack, cutOff, env);
  Object.assign(
    env,
    Object.fromEntries(await Promise.all(CLOUDS.map((cloud) => tap(stack, cloud, onWrite, plans)))),
  );
  await stack.kill('machine-controller');
  await stack.start('machine-controller', env);

  async function throttle() {
    for (let skip = 1; skip < 30; skip += 7) {
      const once = { kind: 'error', skip, times: 1 };
      await stack.cloud.addFault({ ...once, region: 'eu-west-1', code: 'RequestLimitExceeded' });
      await stack.cloud.addFault({
        ...once,
        service: 'network',
        code: 'TooManyRequests',
        status: 429,
        retryAfterSeconds: 0,
      });
    }
  }

  // However slow the machine, the first VPC is not found in time, and gets a twin.
  const blindness = await stack.cloud.addFault({ kind: 'empty', action: 'DescribeVpcs' });
  await stack.apply(...MANIFESTS);
  const vpcs = async () => (await awsNetwork(stack.cloud, 'Vpc')).length;
  await until('a second VPC', async () => (await vpcs()) > 1, { timeoutMs: LIMIT_MS, intervalMs: 20 });
  await stack.cloud.removeFault(blindness);
  await throttle();
  for (const name of CLOUDS) await untilNetwork(stack, name, 'Ready', LIMIT_MS);
  await until('duplicates to go', async () => (await awsDuplicates(stack.cloud)).length === 0, {
    timeoutMs: LIMIT_MS,
  });
  const { resources } = await untilNetwork(stack, 'aws', 'Ready', LIMIT_MS);
  for (const kind of [
    'Vpc',
    'Subnet',
    'InternetGateway',
    'ElasticIp',
    'NatGateway',
    'RouteTable',
    'SecurityGroup',
  ]) {
    const idsOf = (all) => all.flatMap((each) => (each.kind === kind ? each.id : [])).sort();
    expect(idsOf(resources), kind).not.toEqual([]);
    expect(idsOf(await awsNetwork(stack.cloud)), kind).toEqual(idsOf(resources));
  }
  expect(await azureInventory(stack.cloud)).toEqual(readyAzureNetwork('azure'));

  const steps = [];
  for (const cloud of CLOUDS) {
    const status = await untilNetwork(stack, cloud, 'Ready', LIMIT_MS);
    for (const [index, { key }] of plans[cloud].entries())
      steps.push(
        `${cloud} createResource ${key} `,
        `${cloud} deleteResource ${key} ${status.resources[index].id}`,
      );
  }
  await throttle();
  for (const name of CLOUDS)
    await until(`the delete of ${name}`, () => stack.delete('Network', name).then(() => true), {
      timeoutMs: LIMIT_MS,
    });
  for (const name of CLOUDS) await untilNetwork(stack, name, undefined, LIMIT_MS);
  expect([await awsNetwork(stack.cloud), await azureInventory(stack.cloud)]).toEqual([[], []]);

  expect(steps.filter((step) => !cutOff.has(step))).toEqual([]);
  const codes = (await stack.cloud.requests()).map(({ errorCode }) => errorCode);
  expect(codes).toEqual(expect.arrayContaining(['RequestLimitExceeded', 'TooManyRequests']));
  return stack;
}

test('a kill -9 after each write, before its reply', { timeout: LIMIT_MS }, async () => {
  let restart;
  const underWay = { aws: new Set(), azure: new Set() };
  const actuatorKills = [];
  await liveThrough((stack, cutOff, env) => async (cloud, step, send, signal) => {
    underWay[cloud].add(step);
    const reply = await send().finally(() => underWay[cloud].delete(step));
    if (cutOff.has(step) || !tookEffect(reply)) return reply;
    cutOff.add(step);
    // A gateway's write takes the actuator down too, with all else that it has under way.
    if (step.includes(' nat-gateway')) {
      actuatorKills.push(step.split(' ', 2).join(' '));
      for (const other of underWay[cloud]) cutOff.add(other);
      await stack.kill(`${cloud}-actuator`);
      await stack.start(`${cloud}-actuator`);
    }
    // Writes that are under way together share one kill.
    while (!signal.aborted) {
      restart ??= stack
        .kill('machine-controller')
        .then(() => stack.start('machine-controller', env))
        .finally(() => {
          restart = undefined;
        });
      await restart;
    }
    return reply;
  });
  await restart;
  expect(actuatorKills.sort()).toEqual(
    CLOUDS.flatMap((cloud) => [`${cloud} createResource`, `${cloud} deleteResource`]),
  );
});

test("the cloud drops each write's reply", { timeout: LIMIT_MS }, async () => {
  const oneAtATime = { aws: pLimit(1), azure: pLimit(1) };
  const stack = await liveThrough(
    ({ cloud: simulator }, cutOff) =>
      (cloud, step, send) =>
        oneAtATime[cloud](async () => {
          if (cutOff.has(step)) return send();
          const drops = await Promise.all(
            WRITES[cloud].map((action) => simulator.addFault({ kind: 'drop', when: 'after', action })),
          );
          const reply = await send();
          await Promise.all(drops.map(simulator.removeFault));
          const dropped = (await simulator.requests()).filter(({ faultIds }) =>
            drops.some(({ id }) => faultIds.includes(id)),
          );
          // Some steps, such as undoing an attribute, need no write.
          if (dropped.length > 0 ? dropped.some(({ status }) => status < 300) : tookEffect(reply))
            cutOff.add(step);
          return reply;
        }),
  );
  const requests = await stack.cloud.requests();
  const others = requests.filter(({ action }) => ![...WRITES.aws, ...WRITES.azure].includes(action));
  expect(
    others.map(({ action }) => action).filter((action) => !/Describe|List|Get|token|openid/i.test(action)),
  ).toEqual([]);
});
