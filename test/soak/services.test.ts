// What every service owes its operator: access control, health, logs, and an orderly start and stop.

import { credentials, Client as RawClient, Metadata as RawMetadata, status } from '@grpc/grpc-js';
import { connect } from '@nats-io/transport-node';
import { createChannel, createClient } from 'nice-grpc';
import { HealthDefinition } from 'nice-grpc-server-health';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ActuatorDefinition } from '../../libs/gen/drover/v1/actuator.js';
import { ControllerDefinition } from '../../libs/gen/drover/v1/controller.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { connectGrpc } from '../../libs/service/grpc-client.js';
import { expectOneInstanceEach, metric, sharedStack, untilCondition, untilHeld } from '../support/fleet.js';
import { awsProviderSpec, machine, machineSet, until } from '../support/index.js';

const stack = sharedStack();

const SERVICES = ['machine-controller', 'aws-actuator', 'metrics'];
const SERVING = 1;

function clientOf(definition, service) {
  const channel = createChannel(stack.addresses[service].grpc);
  onTestFinished(() => channel.close());
  return createClient(definition, channel);
}

/** Asks standard reflection for the list of services, and gives its raw reply. */
function listServices(service, token) {
  const client = new RawClient(stack.addresses[service].grpc, credentials.createInsecure());
  onTestFinished(() => client.close());
  const metadata = new RawMetadata();
  metadata.set('authorization', `Bearer ${token}`);
  const path = '/grpc.reflection.v1.ServerReflection/ServerReflectionInfo';
  const stream = client.makeBidiStreamRequest(path, (bytes) => bytes, String, metadata);
  stream.end(Buffer.of(0x3a, 0));
  return new Promise((resolve, reject) => stream.on('data', resolve).on('error', reject));
}

const logLines = (service) =>
  stack
    .logs(service)
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));

describe('access', () => {
  it.each(SERVICES)(
    '%s serves health and metrics to anyone, and reflection only with the token',
    async (service) => {
      expect(await clientOf(HealthDefinition, service).check({ service: '' })).toEqual({ status: SERVING });
      const metrics = await fetch(`http://${stack.addresses[service].http}/metrics`);
      expect(await metrics.text()).toContain('process_resident_memory_bytes');
      await expect(listServices(service, 'wrong')).rejects.toMatchObject({ code: status.UNAUTHENTICATED });
      expect(await listServices(service, readCredential(stack.dataDir, 'grpc-token'))).toContain(
        'grpc.health.v1.Health',
      );
    },
  );

  it('commands and NATS need credentials', async () => {
    const refused = { code: status.UNAUTHENTICATED };
    const objectJson = JSON.stringify(machine('intruder'));
    await expect(
      clientOf(ControllerDefinition, 'machine-controller').apply({ objectJson }),
    ).rejects.toMatchObject(refused);
    await expect(clientOf(ActuatorDefinition, 'aws-actuator').terminate({})).rejects.toMatchObject(refused);
    await expect(connect({ servers: stack.endpoints.nats })).rejects.toThrow(/authorization/i);
    expect(await stack.get('Machine', 'intruder')).toBeUndefined();
  });
});

it('a call to a peer that hangs ends at its deadline', async () => {
  const token = readCredential(stack.dataDir, 'grpc-token');
  const peer = {
    address: stack.endpoints.controller,
    token,
    actor: 'test',
    deadlineMs: 5000,
    connectMs: 5000,
  };
  const { client, close } = connectGrpc(ControllerDefinition, peer);
  onTestFinished(close);
  const get = (options) => client.get({ object: { kind: 'Machine', name: 'none' } }, options);
  await expect(get()).rejects.toMatchObject({ code: status.NOT_FOUND });
  process.kill(stack.pid('machine-controller'), 'SIGSTOP');
  try {
    await expect(get({ deadlineMs: 200 })).rejects.toMatchObject({ code: status.DEADLINE_EXCEEDED });
  } finally {
    process.kill(stack.pid('machine-controller'), 'SIGCONT');
  }
});

it('one correlation id leads from an apply to the cloud call, and no secret is written anywhere', async () => {
  const secrets = ['s3cret-access-key', 's3cret-join-token'];
  stack.writeSecret('traced', {
    aws_access_key_id: 'AKIDTRACED',
    aws_secret_access_key: secrets[0],
    userData: secrets[1],
  });
  const providerSpec = awsProviderSpec({
    credentialsSecret: { name: 'traced' },
    userDataSecret: { name: 'traced' },
  });
  await stack.cloud.addFault({ kind: 'error', action: 'RunInstances', code: 'InternalError', times: 1 });
  await stack.apply(machineSet('traced', { providerSpec }));
  const [{ metadata }] = await expectOneInstanceEach(stack, 1);

  const created = (name) =>
    logLines('machine-controller').find((line) => line.name === name && line.event === 'ObjectCreated');
  const { correlationId } = created('traced');
  expect(correlationId).toMatch(/^[0-9a-f-]{36}$/);
  expect(created(metadata.name).correlationId).toBe(correlationId);
  const calls = await stack.callEvents();
  expect(calls.find(({ action, error }) => action === 'RunInstances' && error)).toMatchObject({
    correlationId,
  });
  expect(
    JSON.stringify(logLines('aws-actuator').filter((line) => line.correlationId === correlationId)),
  ).toContain(metadata.name);

  const sequences = Array.from({ length: await stack.logLength() }, (_, index) => index + 1);
  const commits = await Promise.all(
    sequences.map((seq) => stack.bus.manager.streams.getMessage('LOG', { seq })),
  );
  const written = [
    ...commits.map((message) => message.string()),
    ...SERVICES.map(stack.logs),
    JSON.stringify([calls, await stack.scrape()]),
  ].join();
  const tokens = ['grpc-token', 'nats-token'].map((name) => readCredential(stack.dataDir, name));
  for (const secret of [...secrets, btoa(secrets[1]), ...tokens]) expect(written).not.toContain(secret);
});

it.each(['machine-controller', 'aws-actuator'])(
  'on SIGTERM, %s finishes the launch under way and exits with 0',
  async (service) => {
    const held = await stack.cloud.addFault({ kind: 'hold', action: 'RunInstances', when: 'after' });
    await stack.apply(machine(`polite-${service}`));
    await untilHeld(stack, held);
    const stops = () => logLines(service).filter(({ msg }) => msg === 'stopping').length;
    const before = stops();
    const exited = stack.terminate(service);
    await until('the shutdown to begin', () => stops() > before);
    await stack.cloud.release(held);
    expect(await exited).toBe(0);

    await stack.start(service);
    await expectOneInstanceEach(stack, 1);
    expect(await stack.cloud.requests({ action: 'RunInstances' })).toHaveLength(1);
  },
);

it('the services start before NATS, say what they wait for, and go on once it is there', async () => {
  await stack.kill('nats');
  await until('the outage to show', async () => (await metric(stack, 'mapi_mao_collector_up')) === 0);
  await expect(stack.apply(machine('early'))).rejects.toThrow(/waiting for NATS/);

  await Promise.all(SERVICES.map(stack.kill));
  const started = Promise.all(SERVICES.map((service) => stack.start(service)));
  for (const service of SERVICES) {
    await until(`${service} to wait`, async () =>
      /waiting for NATS/.test(await (await fetch(`http://${stack.addresses[service].http}/readyz`)).text()),
    );
  }
  await stack.start('nats');
  await started;
  await stack.apply(machine('early'));
  await expectOneInstanceEach(stack, 1);
});

it('a Machine says so while its actuator is away, and goes on when it is back', async () => {
  await stack.kill('aws-actuator');
  await stack.apply(machine('waiting'));
  await untilCondition(stack, 'waiting', 'InstanceExists', 'ActuatorUnavailable');
  await stack.start('aws-actuator');
  await expectOneInstanceEach(stack, 1);
});
