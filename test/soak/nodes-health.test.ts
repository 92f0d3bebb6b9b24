// Health checks on a real control plane, and what happens when it cannot be read (P6).
import { once } from 'node:events';
import { afterEach, expect, it, onTestFinished } from 'vitest';
import { Informer } from '../../libs/kube/informer.js';
import {
  conditionOf,
  instanceIdOf,
  metric,
  sharedStack,
  untilCondition,
  untilMachines,
  untilResyncs,
} from '../support/fleet.js';
import { awsProviderSpec, healthCheck, machineSet, REGION, until } from '../support/index.js';
import { defineKind, installRemediator, REBOOT_TEMPLATE } from '../support/remediator.js';
import { needsShared, sharedPath } from '../support/shared.js';
import { getNode, nodeCondition, nodeNameOf } from '../support/workloads.js';

const stack = sharedStack({ cluster: true, chartRoles: true, env: { DROVER_CLUSTER_TIMEOUT: '4s' } });

afterEach(async () => {
  for (const { metadata } of await stack.list('MachineHealthCheck'))
    await stack.delete('MachineHealthCheck', metadata.name);
});

const nameOf = ({ metadata }) => metadata.name;
const untilRunning = (count) => untilMachines(stack, count, 'Running', 60_000);
const untilGone = (each) =>
  until(`${nameOf(each)} to go`, async () => !(await stack.get('Machine', nameOf(each))), {
    timeoutMs: 60_000,
  });
const untilCheck = (name, type, reason) =>
  until(`${type} to have the reason ${reason}`, async () => {
    const check = await stack.get('MachineHealthCheck', name);
    return conditionOf(check, type)?.reason === reason && check;
  });
const remediations = async (name = 'check') =>
  (await stack.history('MachineHealthCheck', name)).filter(({ type }) => type === 'RemediationStarted');

it('too many dead Nodes stop remediation, and one dead Node is replaced, across a kill -9', async () => {
  await stack.apply(machineSet('pool', { replicas: 3 }));
  const [dead, fainted, healthy] = await untilRunning(3);
  const unhealthyConditions = [{ type: 'Ready', status: 'Unknown', timeout: '3s' }];
  await stack.apply(healthCheck('check', { maxUnhealthy: '40%', unhealthyConditions }));
  await Promise.all([dead, fainted].map((each) => stack.cloud.silenceKubelet(instanceIdOf(each))));

  const { status } = await untilCheck('check', 'RemediationAllowed', 'TooManyUnhealthy');
  expect(status).toMatchObject({ expectedMachines: 3, currentHealthy: 1, remediationsAllowed: 0 });
  await untilResyncs(stack, 6);
  expect(await remediations()).toEqual([]);
  expect(await metric(stack, 'mapi_machinehealthcheck_short_circuit', { name: 'check' })).toBe(1);
  expect((await stack.get('MachineSet', 'pool')).status.readyReplicas).toBe(1);

  await stack.kill('machine-controller');
  await stack.cloud.resumeKubelet(instanceIdOf(fainted));
  await stack.start('machine-controller');
  await untilGone(dead);
  expect((await untilRunning(3)).map(nameOf)).toEqual(expect.arrayContaining([fainted, healthy].map(nameOf)));
  expect(await getNode(stack, nodeNameOf(dead))).toBeUndefined();
  const deletion = (await stack.history('Machine', nameOf(dead))).find(
    ({ type }) => type === 'DeletionRequested',
  );
  expect(deletion.cause).toMatch(/Ready=Unknown for 3s \(check\)/);
  expect(await metric(stack, 'mapi_machinehealthcheck_remediation_success_total', { name: 'check' })).toBe(1);
  expect(await metric(stack, 'mapi_machinehealthcheck_nodes_covered', { name: 'check' })).toBe(3);
});

it('a check with a template keeps one request for an ill Machine, and none for a healthy or deleted one', async () => {
  const remediator = await installRemediator(stack.cluster);
  const untilRequests = (count, fits = () => true) =>
    until(`${count} requests`, async () => {
      const requests = await remediator.requests();
      return requests.length === count && requests.every(fits) && requests;
    });
  const setStuck = (each, status) =>
    stack.cluster.api.request('PATCH', `/api/v1/nodes/${nodeNameOf(each)}/status`, {
      contentType: 'application/strategic-merge-patch+json',
      body: { status: { conditions: [{ type: 'Stuck', status }] } },
    });
  await stack.apply(machineSet('pool'));
  const [ill] = await untilRunning(1);
  const unhealthyConditions = [{ type: 'Stuck', status: 'True', timeout: '0s' }];
  await stack.apply(healthCheck('external', { unhealthyConditions, remediationTemplate: REBOOT_TEMPLATE }));
  await setStuck(ill, 'True');

  await untilCheck('external', 'ExternalRemediationTemplateAvailable', 'ExternalRemediationTemplateNotFound');
  await Promise.all([remediator.addTemplate(), remediator.allow('reboottemplates', ['get'])]);
  await untilCheck(
    'external',
    'ExternalRemediationRequestAvailable',
    'ExternalRemediationRequestCreationFailed',
  );
  expect((await stack.cli(['explain', 'machine', nameOf(ill)])).stdout).toMatch(
    /cannot be created: reboots\S+ is forbidden/,
  );
  await remediator.allow('reboots', ['get', 'list', 'create', 'delete']);
  const [first] = await untilRequests(1);
  expect(first).toMatchObject({ kind: 'Reboot', metadata: { name: nameOf(ill) }, spec: { graceSeconds: 5 } });
  expect(first.metadata.annotations).toEqual({
    'machine.openshift.io/cloned-from-name': 'gentle',
    'machine.openshift.io/cloned-from-groupkind': 'RebootTemplate.remediation.example.com',
    'drover.dev/machine-uid': ill.metadata.uid,
  });
  const { apiVersion, kind, metadata } = ill;
  expect(first.metadata.ownerReferences).toEqual([
    { apiVersion, kind, name: metadata.name, uid: metadata.uid },
  ]);

  await remediator.deleteRequest(nameOf(ill));
  await untilRequests(1, (each) => each.metadata.uid !== first.metadata.uid);
  await setStuck(ill, 'False');
  await untilRequests(0);
  // One of which the log knows nothing, as after a restore.
  await remediator.createRequest({
    ...first,
    metadata: { name: nameOf(ill), annotations: first.metadata.annotations },
  });
  await untilRequests(0);
  expect(await remediations('external')).toEqual([]);
  expect((await untilRunning(1)).map(nameOf)).toEqual([nameOf(ill)]);

  // As on OpenShift, whose garbage collector would not find the owner.
  onTestFinished(await defineKind(stack.cluster, 'machine.openshift.io', 'v1beta1', 'Machine'));
  await setStuck(ill, 'True');
  const [unowned] = await untilRequests(1);
  expect(unowned.metadata.ownerReferences).toBeUndefined();
  expect(unowned.metadata.annotations['remediation.medik8s.io/node-name']).toBe(nodeNameOf(ill));
  await stack.delete('MachineSet', 'pool');
  await untilRequests(0);
});

it('the strategy external-baremetal annotates an ill Machine, and deletes none', async () => {
  const strategy = { 'machine.openshift.io/remediation-strategy': 'external-baremetal' };
  await stack.apply(machineSet('pool'));
  const [ill] = await untilRunning(1);
  const unhealthyConditions = [{ type: 'Ready', status: 'Unknown', timeout: '0s' }];
  await stack.apply(healthCheck('external', { unhealthyConditions }, strategy));
  await stack.cluster.api.request('DELETE', `/api/v1/nodes/${nodeNameOf(ill)}`);
  await until('the annotation', async () =>
    /Remediating.*its remediator/.test((await stack.cli(['get', 'removals'])).stdout),
  );
  const { metadata } = await stack.get('Machine', nameOf(ill));
  expect([metadata.annotations['host.metal3.io/external-remediation'], metadata.deletionTimestamp]).toEqual([
    '',
    undefined,
  ]);
});

it('a paused check leaves a deleted Node alone until it is resumed', async () => {
  await stack.apply(machineSet('pool'), healthCheck('paused', {}, { 'cluster.x-k8s.io/paused': '' }));
  const [each] = await untilRunning(1);
  await stack.cluster.api.request('DELETE', `/api/v1/nodes/${nodeNameOf(each)}`);
  await until(
    'the loss to be recorded',
    async () => !(await stack.get('MachineSet', 'pool')).status.readyReplicas,
  );
  await untilResyncs(stack, 2);
  expect(await remediations('paused')).toEqual([]);
  await stack.apply(healthCheck('paused'));
  await untilGone(each);
  await untilRunning(1);
});

it('when all Nodes of a set are deleted, they are replaced one at a time', async () => {
  await stack.apply(machineSet('pool', { replicas: 3 }), healthCheck('paced'));
  const old = await untilRunning(3);
  for (const each of old) await stack.cluster.api.request('DELETE', `/api/v1/nodes/${nodeNameOf(each)}`);
  for (const each of old) await untilGone(each);
  const timesOf = async (machines, wanted) => {
    const histories = await Promise.all(machines.map((each) => stack.history('Machine', nameOf(each))));
    return histories.map((history) => history.find(({ type }) => type === wanted).time).sort((a, b) => a - b);
  };
  const joins = await timesOf(await untilRunning(3), 'NodeLinked');
  const deletions = await timesOf(old, 'DeletionRequested');
  expect(deletions[1]).toBeGreaterThanOrEqual(joins[0]);
  expect(deletions[2]).toBeGreaterThanOrEqual(joins[1]);
});

it('a rollout gives Nodes of the image that was published a moment ago', async () => {
  const publish = (version) => {
    const creationDate = new Date(Date.UTC(2020, version)).toISOString();
    return stack.cloud.seedImage({ region: REGION, name: `node-v${version}`, creationDate });
  };
  await publish(1);
  const providerSpec = awsProviderSpec({ ami: { filters: [{ name: 'name', values: ['node-v*'] }] } });
  const annotations = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
  await stack.apply(machineSet('pool', { providerSpec, annotations }));
  const [old] = await untilRunning(1);
  const { id } = await publish(2);
  expect(await stack.cli(['rollout', 'restart', 'machineset/pool'])).toMatchObject({ code: 0 });
  await untilGone(old);
  await untilRunning(1);
  expect(await stack.cloud.liveInstances()).toMatchObject([{ imageId: id }]);
});

it('refuses a check that finds every ready Node unhealthy', async () => {
  const unhealthyConditions = [{ type: 'Ready', status: 'True', timeout: '0s' }];
  await expect(stack.apply(healthCheck('endless', { unhealthyConditions }))).rejects.toThrow('without end');
});

it('F13: replacements that never join slow down, and a mended template resumes repair', async () => {
  const broken = 'ami-0badbadbadbadbad0';
  await stack.cloud.configure({ brokenImages: [broken] });
  await stack.apply(machineSet('pool'));
  const [healthy] = await untilRunning(1);
  await stack.apply(
    machineSet('pool', { replicas: 3, providerSpec: awsProviderSpec({ ami: { id: broken } }) }),
  );
  await stack.apply(healthCheck('failing', { nodeStartupTimeout: '2s' }));

  const check = await untilCheck('failing', 'RemediationBackingOff', 'ReplacementsKeepFailing');
  expect(conditionOf(check, 'RemediationBackingOff').message).toContain('pool');
  const times = await until('three rounds', async () => {
    const rounds = await remediations('failing');
    return rounds.length >= 3 && rounds.map(({ time }) => time);
  });
  expect(times[2] - times[0]).toBeGreaterThanOrEqual(2000 + 2000 + 2000);

  await stack.apply(machineSet('pool', { replicas: 3 }));
  expect((await untilRunning(3)).map(nameOf)).toContain(nameOf(healthy));
  await until(
    'the condition to go',
    async () => !conditionOf(await stack.get('MachineHealthCheck', 'failing'), 'RemediationBackingOff'),
  );
});

it("F16: a Node named after its VPC's own domain is linked, and is never taken for one that did not join", async () => {
  const region = 'xx-domain-1';
  await stack.cloud.seedDhcpOptions({ region, domainName: 'corp.example' });
  await stack.apply(machineSet('pool', { providerSpec: awsProviderSpec({ placement: { region } }) }));
  const [each] = await untilRunning(1);
  await stack.apply(healthCheck('strict', { nodeStartupTimeout: '1ms' }));
  await untilResyncs(stack, 2);

  const { privateDnsName } = await stack.cloud.instance(instanceIdOf(each));
  expect(nodeNameOf(each)).toMatch(/\.corp\.example$/);
  const { addresses } = (await stack.get('Machine', nameOf(each))).status;
  expect(addresses.map(({ address }) => address)).toEqual(
    expect.arrayContaining([privateDnsName, nodeNameOf(each)]),
  );
  expect((await stack.get('MachineHealthCheck', 'strict')).status.currentHealthy).toBe(1);
  expect(await remediations('strict')).toEqual([]);
});

it("users' health checks select what they say, and a spot Machine goes at once", async (context) => {
  needsShared(context, 'manifests');
  const role = (name) => ({ 'machine.openshift.io/cluster-api-machine-role': name });
  await stack.apply(
    machineSet('workers', { replicas: 2, labels: role('worker') }),
    machineSet('infra', { labels: role('infra') }),
    machineSet('spot', { labels: role('worker'), providerSpec: awsProviderSpec({ spotMarketOptions: {} }) }),
  );
  const spot = (await untilRunning(4)).find((each) => nameOf(each).startsWith('spot'));
  expect(await stack.cli(['apply', '-f', sharedPath('manifests/health-checks.yaml')])).toMatchObject({
    code: 0,
  });
  await expect
    .poll(async () => (await stack.list('MachineHealthCheck')).map(({ status }) => status), {
      timeout: 30_000,
    })
    .toMatchObject([
      { expectedMachines: 2, currentHealthy: 2, remediationsAllowed: 2 },
      { expectedMachines: 1, currentHealthy: 1, remediationsAllowed: 1 },
    ]);
  await stack.cloud.interruptInstance(instanceIdOf(spot));
  await untilGone(spot);
  await untilRunning(4);
});

it('a watch that has gone silent is put right by a list or a direct read', async () => {
  const { api } = stack.cluster;
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const silent = {
    ...api,
    watch: (_path, _query, signal) => ({
      [Symbol.asyncIterator]: () => ({ next: () => once(signal, 'abort').then(() => ({ done: true })) }),
    }),
  };
  const path = '/api/v1/namespaces/default/configmaps';
  const informer = new Informer(silent, { path });
  await api.request('POST', path, { body: { metadata: { name: 'old' } } });
  void informer.run(stop.signal);
  await until('the first list', () => informer.fresh);

  await api.request('DELETE', `${path}/old`);
  await api.request('POST', path, { body: { metadata: { name: 'new' } } });
  const known = () => ['old', 'new'].filter((name) => informer.get(`default/${name}`));
  expect(known()).toEqual(['old']);
  await informer.reread('default/old', `${path}/old`);
  expect(known()).toEqual([]);
  await informer.refresh();
  expect(known()).toEqual(['new']);
});

it('with kube-apiserver down for longer than every timeout, nothing is deleted, and a set still grows', {
  timeout: 180_000,
}, async () => {
  await stack.apply(machineSet('pool', { replicas: 2 }), machineSet('leaving'));
  const [leaving, ...kept] = await untilRunning(3);
  const unhealthyConditions = [{ type: 'Ready', status: 'Unknown', timeout: '12s' }];
  await stack.apply(healthCheck('patient', { nodeStartupTimeout: '12s', unhealthyConditions }));

  await stack.cluster.kill('kube-apiserver');
  await untilCheck('patient', 'RemediationAllowed', 'ClusterUnavailable');
  await stack.scale('pool', 4);
  await stack.delete('MachineSet', 'leaving');
  await until('the new instances', async () => (await stack.cloud.liveInstances()).length === 5);
  await untilCondition(stack, nameOf(leaving), 'Drained', 'cannot be reached');
  await untilResyncs(stack, 14);
  expect(await metric(stack, 'drover_cluster_reachable')).toBe(0);
  expect(await stack.cloud.requests({ action: 'TerminateInstances' })).toEqual([]);

  await stack.cluster.start('kube-apiserver');
  const machines = await untilRunning(4);
  expect(machines.map(nameOf)).toEqual(expect.arrayContaining(kept.map(nameOf)));
  for (const each of machines)
    await until(
      'it to be ready',
      async () => nodeCondition(await getNode(stack, nodeNameOf(each)), 'Ready') === 'True',
    );
  expect(await remediations('patient')).toEqual([]);
});

it('a kube-apiserver that hangs counts as down', async () => {
  await stack.apply(healthCheck('watchful'));
  process.kill(stack.cluster.pid('kube-apiserver'), 'SIGSTOP');
  try {
    expect(
      conditionOf(
        await untilCheck('watchful', 'RemediationAllowed', 'ClusterUnavailable'),
        'RemediationAllowed',
      ).message,
    ).toContain('no answer');
  } finally {
    process.kill(stack.cluster.pid('kube-apiserver'), 'SIGCONT');
  }
  await until(
    'it to be back',
    async () =>
      conditionOf(await stack.get('MachineHealthCheck', 'watchful'), 'RemediationAllowed').status === 'True',
  );
});
