// The actuator, with the real SDKs, against replies that Azure really gave.
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { dirname } from 'node:path';
import { beforeEach, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { Lifecycle } from '../../libs/gen/drover/v1/cloud.js';
import { ensureSimulatorCertificate } from '../../libs/tls/simulator-certificate.js';
import { actionOf } from '../../services/azure-actuator/sdk/actions.js';
import { readReply } from '../../services/azure-actuator/sdk/reply.js';
import { needsShared, sharedPath } from '../support/shared.js';
import { errorOf, unwrap } from './aws-actuator.fixture.js';
import { startActuator } from './azure-actuator.fixture.js';

beforeEach((context) => needsShared(context, 'azure-recordings'));

let interactions;

function recordings() {
  interactions ??= readdirSync(sharedPath('azure-recordings'))
    .filter((file) => file.endsWith('.yaml'))
    .flatMap((file) => parse(readFileSync(sharedPath(`azure-recordings/${file}`), 'utf8')).interactions)
    .filter(({ request }) => request.url.includes('/providers/') && request.method !== 'PATCH')
    .map(({ request, response }) => ({
      // A group's list stands in for the subscription's, which was not recorded.
      action: actionOf(request.method, new URL(request.url.replace(/\/resourceGroups\/[^/]+/i, ''))),
      ...response,
    }));
  return interactions;
}

/** The first recorded reply of this kind that says something. */
const recorded = (name, code) =>
  recordings().find(
    (each) => each.action.name === name && each.code === code && each.body !== '{"value":[]}',
  );

const headersOf = ({ headers = {} }) =>
  new Headers(
    Object.entries(headers)
      .filter(([name]) => name !== 'Content-Length')
      .map(([name, [value]]) => [name, value]),
  );

/** Logs in at the simulator, and gets `replies`, by action, from ARM. */
async function startReplay() {
  const actuator = await startActuator();
  const replies = {};
  const { cert, key } = await ensureSimulatorCertificate(dirname(actuator.simulator.caFile));
  const server = createServer({ cert, key }, (request, response) => {
    const reply = replies[actionOf(request.method, new URL(request.url, 'https://127.0.0.1')).name] ?? {
      code: 501,
    };
    request.resume();
    response.writeHead(reply.code, Object.fromEntries(headersOf(reply))).end(reply.body);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const answer = (codes) => {
    actuator.world.platform = { armEndpoint: `https://127.0.0.1:${server.address().port}` };
    for (const [name, code] of Object.entries(codes))
      replies[name] = typeof code === 'number' ? recorded(name, code) : code;
  };
  return { ...actuator, answer };
}

const json = (body) => ({ code: 200, body: JSON.stringify(body) });
const noSuchVm = () =>
  recordings().find(({ code, body }) => code === 404 && body.includes('virtualMachines/'));
const theVm = () => {
  const { id, properties } = JSON.parse(recorded('VirtualMachines.Get', 200).body);
  return { id, incarnation: properties.vmId };
};

it("takes every recorded success as one, and every error by Azure's own code", () => {
  expect(recordings().length).toBeGreaterThan(60);
  for (const each of recordings()) {
    const headers = headersOf(each);
    const read = () =>
      readReply(
        each.action,
        {
          status: each.code,
          bodyAsText: each.body,
          headers: { get: (name) => headers.get(name) ?? undefined },
        },
        0,
      );
    const isAnswer = /^(VirtualMachines|NetworkInterfaces|PublicIP|Disks).*\.(Get|Create)/.test(
      each.action.name,
    );
    if (each.code < 400 || isAnswer) {
      // The actuator never puts a disk, whose reply has no id.
      if (each.action.name !== 'Disks.CreateOrUpdate') expect(read().status).toBe(each.code);
    } else {
      const { code } = JSON.parse(each.body).error;
      expect(read).toThrow(expect.objectContaining({ error: expect.objectContaining({ code }) }));
    }
  }
});

it('resolves a subnet and a load balancer, and launches', async () => {
  const { world, answer, launch, events } = await startReplay();
  world.spec = { publicLoadBalancer: 'testResource', publicIP: true };
  answer({
    'Subnets.Get': json(JSON.parse(recorded('VirtualNetworks.Get', 200).body).properties.subnets[0]),
    'ResourceSkus.List': json({ value: [{ resourceType: 'virtualMachines', name: 'Standard_D4s_v5' }] }),
    'LoadBalancers.Get': 200,
    'NetworkInterfaces.Get': 404,
    'PublicIPAddresses.Get': 404,
    'PublicIPAddresses.CreateOrUpdate': 201,
    'NetworkInterfaces.CreateOrUpdate': 201,
    'VirtualMachines.CreateOrUpdate': 201,
  });
  unwrap(await launch(), 'unfinished');
  world.spec = {};
  expect(unwrap(await launch(), 'launched').instances).toMatchObject([
    { state: 'Creating', incarnation: theVm().incarnation },
  ]);
  answer({ 'VirtualMachines.CreateOrUpdate': 412, 'VirtualMachines.Get': 200 });
  expect(errorOf(await launch(), 'refused').code).toBe('NameInUse');
  expect(events.filter(({ error }) => error)).toEqual([]);
});

it('reads a VM and its addresses, directly and from lists, and a 404 as gone', async () => {
  const { answer, seen, describe } = await startReplay();
  answer({
    'VirtualMachines.Get': 200,
    'NetworkInterfaces.Get': 200,
    'VirtualMachines.ListAll': 200,
    'NetworkInterfaces.ListAll': 200,
    'PublicIPAddresses.ListAll': 200,
  });
  const instance = await seen(theVm());
  expect(instance).toMatchObject({
    providerId: expect.stringMatching(/^azure:\/\/\/.*\/aks-cit-virtualmachine\/.*\/testResource$/),
    instanceType: 'Standard_D2s_v3',
    // The recording has no instance view.
    state: 'Unknown',
  });
  expect(instance.addresses).toEqual(
    expect.arrayContaining([
      { type: 'Hostname', address: 'sample-compute' },
      { type: 'InternalIP', address: '10.0.0.4' },
    ]),
  );
  expect(unwrap(await describe(Array(6).fill(theVm())), 'seen').sightings[0].instance).toEqual(instance);

  answer({ 'VirtualMachines.Get': noSuchVm() });
  expect((await seen(instance)).lifecycle).toBe(Lifecycle.GONE);
});

it('deletes a VM, then the NIC and the disk that it names', async () => {
  const { answer, terminate, events } = await startReplay();
  answer({ 'VirtualMachines.Get': 200, 'NetworkInterfaces.Get': 200, 'VirtualMachines.Delete': 202 });
  const { memo } = (await terminate(theVm())).value;
  expect(JSON.parse(memo).parts).toMatchObject({
    nic: expect.stringMatching(/\/nic1$/),
    osDisk: expect.stringMatching(/\/disk1$/),
  });
  expect((await terminate(theVm(), memo)).value.state).toBe('Deleting');
  answer({
    'VirtualMachines.Get': noSuchVm(),
    'NetworkInterfaces.Delete': 200,
    'Disks.Get': 200,
    'Disks.Delete': 202,
  });
  expect((await terminate(theVm(), memo)).value.waitingFor).toBe('nic1 to be deleted');
  answer({ 'NetworkInterfaces.Get': 404, 'Disks.Get': 404 });
  expect((await terminate(theVm(), memo)).value.lifecycle).toBe(Lifecycle.GONE);
  const deleted = events.map(({ action }) => action).filter((action) => action.endsWith('.Delete'));
  expect(deleted.sort()).toEqual(['Disks.Delete', 'NetworkInterfaces.Delete', 'VirtualMachines.Delete']);
});
