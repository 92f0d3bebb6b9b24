import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { Instance } from '../../libs/gen/drover/v1/cloud.js';
import { event } from '../../libs/model/common/events.js';
import { sizeKeyOf } from '../../libs/model/machine-set/state.js';
import { AUTOSCALER_FINALIZER } from '../../libs/resources/node-group.js';
import { Annotation, MACHINE_FINALIZER } from '../../libs/schema/well-known.js';
import { MAX_BODY_BYTES } from '../../services/api/http/body.js';
import { machineAutoscaler } from '../support/autoscaling.js';
import { awsProviderSpec, healthCheck, machine, machineSet } from '../support/manifests.js';
import { MACHINES, SETS, startApi } from './api.fixture.js';

const [ONE, POOL] = [`${MACHINES}/one`, `${SETS}/pool`];
const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });
const hooked = (...names: string[]) => ({
  ...machine('one'),
  metadata: { name: 'one' },
  spec: { lifecycleHooks: { preDrain: names.map((name) => ({ name, owner: 'team' })) } },
});

describe('create', () => {
  test('generates names, reads YAML, refuses a namesake, and stores nothing on a dry run', async () => {
    const { send, story } = await startApi();
    const nameless = withMetadata(machine(''), { generateName: 'gpu-', namespace: undefined });
    const created = await send('POST', MACHINES.replace('openshift-machine-api', 'team'), nameless);
    expect(created).toMatchObject({
      code: 201,
      body: { metadata: { name: expect.stringMatching(/^gpu-\w{5}$/), namespace: 'team' } },
    });
    expect((await send('POST', `${MACHINES}?dryRun=All`, machine('one'))).body.metadata.finalizers).toEqual([
      MACHINE_FINALIZER,
    ]);
    expect(story.log).toHaveLength(1);
    expect(
      (await send('POST', MACHINES, stringify(machine('one')), { 'content-type': 'application/yaml' })).code,
    ).toBe(201);
    expect((await send('POST', MACHINES, machine('one'))).body).toMatchObject({
      code: 409,
      reason: 'AlreadyExists',
      details: { name: 'one' },
    });
  });

  test.each([
    ['Strict', 400, undefined],
    ['Warn', 201, /unknown field \\"spec.taint\\".*amii/],
    ['Ignore', 201, /^[^,]*amii(?!.*taint)/],
  ])('with fieldValidation=%s', async (mode, code, warning) => {
    const { send } = await startApi();
    const misspelt = machine('one', { spec: { taint: [] }, providerSpec: awsProviderSpec({ amii: 'é\n' }) });
    const answer = await send('POST', `${MACHINES}?fieldValidation=${mode}`, misspelt);
    expect([answer.code, answer.headers.warning]).toEqual([code, warning && expect.stringMatching(warning)]);
  });
});

test("a pruned field stays out of the log, even inside kubectl's record of the file", async () => {
  const { send, apply, story } = await startApi();
  const file = machine('one', { providerSpec: awsProviderSpec({ sshPrivateKey: 'hunter2' }) });
  await send(
    'POST',
    MACHINES,
    withMetadata(file, { annotations: { [Annotation.lastApplied]: JSON.stringify(file) } }),
  );
  const { body } = await apply(ONE, 'kubectl', file);
  expect(body.metadata.annotations[Annotation.lastApplied]).toContain('instanceType');
  expect(JSON.stringify(story.log)).not.toContain('hunter2');
});

test('bad requests get a Status, and store nothing', async () => {
  const { send, merge, jsonPatch, apply, story } = await startApi();
  story.apply(machine('one'));
  const deep = JSON.parse(`${'{"a":'.repeat(100)}1${'}'.repeat(100)}`);
  const doubling = Array.from({ length: 40 }, (_, index) => ({
    op: 'copy',
    from: '/spec',
    path: `/spec/x${index}`,
  }));
  const answers = [
    [400, await send('POST', MACHINES, '{')],
    [400, await send('POST', MACHINES, machineSet('two'))],
    [400, await send('POST', MACHINES, machine('two', { namespace: 'other' }))],
    [422, await send('POST', MACHINES, machine('Two'))],
    [413, await send('POST', MACHINES, ' '.repeat(MAX_BODY_BYTES + 1))],
    [400, await send('POST', `${MACHINES}?dryRun=true`, machine('two'))],
    [405, await send('POST', '/apis/machine.openshift.io/v1beta1/machines', machine('two'))],
    [405, await send('DELETE', '/apis/machine.openshift.io/v1beta1/machines')],
    [404, await send('DELETE', `${MACHINES}//`)],
    [404, await send('DELETE', `${MACHINES}/`)],
    [405, await send('PUT', `${ONE}/status`, machine('one'))],
    [403, await send('PUT', ONE, machine('one'))],
    [415, await send('PATCH', ONE, {}, { 'content-type': 'application/strategic-merge-patch+json' })],
    [400, await send('DELETE', ONE, { propagationPolicy: 'orphan' })],
    [400, await send('GET', `${MACHINES}/%zz`)],
    [406, await send('GET', ONE, undefined, { accept: 'text/html' })],
    [404, await merge(`${MACHINES}/two`, {})],
    [400, await merge(ONE, { metadata: { name: 'two' } })],
    [409, await merge(ONE, { metadata: { uid: 'other' } })],
    [400, await merge(ONE, deep)],
    [400, await merge(ONE, [])],
    [400, await jsonPatch(ONE, {})],
    [403, await jsonPatch(ONE, [{ op: 'test', path: '/kind', value: 'x' }])],
    [403, await jsonPatch(ONE, [{ op: 'add', path: '/toString/x', value: 1 }])],
    [403, await jsonPatch(ONE, [{ op: 'add', path: '/kind/x', value: 1 }])],
    [403, await jsonPatch(ONE, doubling)],
    [400, await apply(ONE, '', machine('one'))],
    [400, await apply(ONE, 'me', 'a: [')],
    [400, await apply(ONE, 'me', 'a: &a [*a]')],
    [400, await apply(ONE, 'me', '')],
  ];
  expect(answers.map(([, { code, body }]) => [code, body.kind, body.code])).toEqual(
    answers.map(([code]) => [code, 'Status', code]),
  );
  expect(story.log).toHaveLength(1);
});

describe('a read, a change and a write', () => {
  test('store nothing derived, and do not mind a status that has moved on', async () => {
    const { story, send, get } = await startApi();
    const ref = story.apply(machine('one'));
    const instance = Instance.create({
      id: 'i-1',
      providerId: 'aws:///a/i-1',
      state: 'pending',
      zone: 'a',
      interruptible: true,
    });
    story.commit(ref, [event('instanceLaunched', { region: 'us-east-2', instance })]);
    const [read, before] = [await get(ONE), story.machine(ref)];
    story.commit(ref, [event('instanceObserved', { instance: { ...instance, state: 'running' } })]);

    expect(
      (await send('DELETE', ONE, { preconditions: { resourceVersion: read.metadata.resourceVersion } })).code,
    ).toBe(409);
    const edited = withMetadata(read, { labels: { ...read.metadata.labels, pool: 'blue' } });
    expect((await send('PUT', ONE, edited)).code).toBe(200);
    const { labels, annotations, spec } = story.machine(ref);
    expect({ labels, annotations, spec }).toEqual({
      labels: { ...before.labels, pool: 'blue' },
      annotations: before.annotations,
      spec: before.spec,
    });
    expect((await send('PUT', ONE, edited)).code).toBe(409);
  });

  test("leave a set's capacity derived, even where the user's labels share its annotation", async () => {
    const { story, merge } = await startApi();
    const ref = story.apply(machineSet('pool'));
    const capacity = { vcpus: 2, memoryMib: 8192, gpus: 0, architecture: 'amd64' };
    story.commit(ref, [
      event('capacityLearned', { sizeKey: sizeKeyOf(story.fleet.machineSet(ref)), capacity }),
    ]);
    await merge(POOL, {
      metadata: { annotations: { [Annotation.capacityLabels]: 'kubernetes.io/arch=amd64,a=b' } },
    });
    const { [Annotation.lastApplied]: _, ...stored } = story.fleet.machineSet(ref).annotations;
    expect(stored).toEqual({ [Annotation.capacityLabels]: 'a=b' });
  });

  test('keep an owner that was not shown', async () => {
    const { story, send, get } = await startApi();
    const owner = {
      apiVersion: 'machine.openshift.io/v1beta1',
      kind: 'MachineSet',
      name: 'pool',
      uid: 'stale',
      controller: true,
    };
    const ref = story.apply(withMetadata(machine('one'), { ownerReferences: [owner] }));
    expect((await send('PUT', ONE, await get(ONE))).body.metadata).not.toHaveProperty('ownerReferences');
    expect([story.machine(ref).owners, story.log.length]).toMatchObject([[owner], 1]);
  });

  test('conflict with a write that lands between the check and the commit', async () => {
    const first = await startApi();
    first.story.apply(machineSet('pool'));
    const read = await first.get(POOL);
    first.story.followers.length = 0;
    first.story.apply(machineSet('pool', { replicas: 5 }));
    expect((await first.send('PUT', POOL, read)).code).toBe(409);
  });
});

test("only an explicit patch takes a deleting Machine's finalizer off", async () => {
  const { story, send, get, merge, apply } = await startApi();
  await apply(ONE, 'me', withMetadata(machine('one'), { finalizers: [MACHINE_FINALIZER] }));
  await send('DELETE', ONE);
  const finalizersAfter = async (write) => {
    const { code, body } = await write;
    return [code, body.metadata.finalizers];
  };
  const dropping = { metadata: { finalizers: null } };
  const kept = [200, [MACHINE_FINALIZER]];
  expect(await finalizersAfter(apply(ONE, 'me', machine('one')))).toEqual(kept);
  expect(await finalizersAfter(send('PUT', ONE, withMetadata(await get(ONE), { finalizers: [] })))).toEqual(
    kept,
  );
  expect(await finalizersAfter(merge(`${ONE}?fieldManager=kubectl-client-side-apply`, dropping))).toEqual(
    kept,
  );
  expect((await merge(ONE, dropping)).headers.warning).toContain('leaves its instance running');
  expect(story.fleet.machines().flatMap(({ finalizers }) => finalizers)).toEqual([]);
});

test("a replace keeps the finalizer that takes a MachineAutoscaler's bounds off its set", async () => {
  const { story, send, get } = await startApi();
  const path = POOL.replace('machine.', 'autoscaling.').replace('machinesets', 'machineautoscalers');
  const file = machineAutoscaler('pool', 1, 4);
  story.apply(withMetadata(file, { finalizers: [AUTOSCALER_FINALIZER] }));
  const { resourceVersion } = (await get(path)).metadata;
  const { body } = await send('PUT', path, withMetadata(file, { resourceVersion }));
  expect(body.metadata.finalizers).toEqual([AUTOSCALER_FINALIZER]);
});

describe('server-side apply', () => {
  test('takes an export again once its set has adopted the Machine', async () => {
    const { story, apply } = await startApi();
    const { uid } = story.apply(machineSet('pool'));
    const owner = { apiVersion: machine('').apiVersion, kind: 'MachineSet', name: 'pool', controller: true };
    const exported = withMetadata(machine('one'), { ownerReferences: [{ ...owner, uid: 'elsewhere' }] });
    const { body } = await apply(ONE, 'me', exported);
    const owners = [{ ...owner, uid, blockOwnerDeletion: true }];
    story.commit({ ...body.metadata, kind: 'Machine' }, [event('ownersChanged', { owners })]);
    expect((await apply(ONE, 'me', exported)).body.metadata.ownerReferences).toEqual(owners);
  });

  test('ignores a record of a client-side apply that nests too deeply', async () => {
    const { apply, merge } = await startApi();
    await apply(POOL, 'kubectl', machineSet('pool'));
    const record = `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`;
    await merge(POOL, { metadata: { annotations: { [Annotation.lastApplied]: record } } });
    expect((await apply(POOL, 'kubectl', machineSet('pool'))).code).toBe(200);
  });

  test('commits nothing the second time', async () => {
    const { story, apply } = await startApi();
    const first = await apply(POOL, 'me', machineSet('pool'));
    story.now += 5000;
    expect(await apply(POOL, 'me', machineSet('pool'))).toMatchObject({ code: 200, body: first.body });
    expect([first.code, story.log.length]).toEqual([201, 1]);
  });

  test("lets controllers own one hook each, and leaves the template's", async () => {
    const { story, apply } = await startApi();
    story.apply(machine('one', { spec: hooked('from-template').spec }));
    await apply(ONE, 'first', hooked('of-first'));
    await apply(ONE, 'second', hooked('of-second'));
    const { body } = await apply(ONE, 'first', hooked());
    expect(body.spec.lifecycleHooks).toEqual(hooked('from-template', 'of-second').spec.lifecycleHooks);
  });

  test('conflicts with what Drover has changed since, unless forced', async () => {
    const { story, apply } = await startApi();
    const { body } = await apply(POOL, 'me', machineSet('pool', { replicas: 2 }));
    story.commit({ ...body.metadata, kind: 'MachineSet' }, [event('replicasChanged', { replicas: 7 })]);
    expect((await apply(POOL, 'me', machineSet('pool', { replicas: 2 }))).body).toMatchObject({
      code: 409,
      details: { causes: [{ field: '.spec.replicas', message: expect.stringContaining('"drover"') }] },
    });
    expect(
      (await apply(POOL, 'me', machineSet('pool', { replicas: 2 }), '&force=true')).body.spec.replicas,
    ).toBe(2);
    expect((await apply(POOL, 'me', machineSet('pool', { replicas: undefined }))).body.spec.replicas).toBe(2);
  });

  test('removes a label only when its last owner drops it', async () => {
    const { apply } = await startApi();
    const labelsAfter = async (manager, labels) =>
      (await apply(ONE, manager, machine('one', { labels }))).body.metadata.labels;
    await labelsAfter('first', { shared: 'x', own: 'y' });
    await labelsAfter('second', { shared: 'x' });
    expect(Object.keys(await labelsAfter('first', {})).slice(1)).toEqual(['shared']);
    expect(Object.keys(await labelsAfter('second', {})).slice(1)).toEqual([]);
  });

  test('records no managers for updates to a Machine that has none, and a bounded number otherwise', async () => {
    const { story, send, merge } = await startApi();
    story.apply(machine('one'));
    expect((await merge(ONE, { metadata: { labels: { a: 'b' } } })).body.metadata).not.toHaveProperty(
      'managedFields',
    );
    await send('POST', SETS, machineSet('pool'));
    let last;
    for (let index = 0; index < 15; index++)
      last = await merge(`${POOL}?fieldManager=m${index}`, { metadata: { labels: { [`l${index}`]: '' } } });
    expect(last.body.metadata.managedFields).toHaveLength(10);
  });

  test('refuses one applier too many, lets the others go on, and takes it once they are cleared', async () => {
    const { apply, merge } = await startApi();
    const keys = Array.from({ length: 400 }, (_, index) => [`${'long.'.repeat(40)}dev/${index}`, '']);
    const wide = withMetadata(machineSet('pool'), { annotations: Object.fromEntries(keys) });
    const answers = [];
    for (let index = 0; index < 5; index++) answers.push(await apply(POOL, `m${index}`, wide));
    expect(answers.map(({ code }) => code)).toEqual([201, 200, 200, 200, 403]);
    expect(answers[4].body.message).toMatch(
      /metadata.managedFields: would take \d+ KiB, and the limit is 384/,
    );
    expect((await apply(POOL, 'm0', wide)).code).toBe(200);
    expect((await merge(`${POOL}/scale`, { spec: { replicas: 1 } })).code).toBe(200);
    await merge(POOL, { metadata: { managedFields: [{}] } });
    expect((await apply(POOL, 'm4', wide)).code).toBe(200);
  });

  test('refuses a write whose own managers are more than a commit holds', async () => {
    const { story, merge } = await startApi();
    story.apply(machineSet('pool'));
    const entry = { operation: 'Apply', apiVersion: 'v1', fieldsV1: { 'f:spec': { 'f:replicas': {} } } };
    const managedFields = Array.from({ length: 9000 }, (_, index) => ({ ...entry, manager: `m${index}` }));
    expect((await merge(POOL, { metadata: { managedFields } })).body).toMatchObject({
      code: 413,
      message: expect.stringContaining('with its managedFields'),
    });
  });
});

test('scale reads a missing count as 0, as Go sends it, and refuses a wrong one', async () => {
  const { story, send, get, merge } = await startApi();
  story.apply(machineSet('pool', { replicas: 3 }));
  const scale = await get(`${POOL}/scale`);
  expect(scale).toMatchObject({
    kind: 'Scale',
    spec: { replicas: 3 },
    status: { selector: expect.stringContaining('=pool') },
  });
  for (const replicas of [-1, 1.5, '2'])
    expect((await merge(`${POOL}/scale`, { spec: { replicas } })).code).toBe(403);
  for (const misspelt of [{ spec: { replica: 5 } }, { spec: {}, replicas: 5 }, { spec: 5 }])
    expect((await send('PUT', `${POOL}/scale`, { ...scale, ...misspelt })).code).toBe(403);
  expect((await merge(`${POOL}/scale`, { spec: { replicas: null } })).body.spec.replicas).toBe(3);
  expect((await send('PUT', `${POOL}/scale`, { ...scale, spec: {} })).body.spec.replicas).toBe(0);
  expect((await send('PUT', `${POOL}/scale`, scale)).code).toBe(409);
});

test('delete minds a uid, a dry run and a selector', async () => {
  const { story, send } = await startApi();
  story.apply(machine('one', { labels: { pool: 'blue' } }));
  story.apply(machine('two'));
  expect((await send('DELETE', ONE, { preconditions: { uid: 'other' } })).code).toBe(409);
  expect((await send('DELETE', ONE, { dryRun: ['All'] })).body.metadata).toHaveProperty('deletionTimestamp');
  await send('DELETE', `${MACHINES}?dryRun=All`);
  expect(story.log).toHaveLength(2);
  await send('DELETE', `${MACHINES}?labelSelector=pool=blue`);
  expect(story.fleet.machines().map(({ deletion }) => deletion !== undefined)).toEqual([true, false]);
});

describe('access', () => {
  test('needs a token even for discovery, whatever the headers claim, and is not lent by impersonation', async () => {
    const { get } = await startApi();
    const claims = { 'x-remote-user': 'admin', 'x-remote-group': 'system:masters' };
    for (const path of ['/apis', '/version', MACHINES, '/nothing']) {
      for (const authorization of ['', 'Bearer ', 'Bearer wrong', 'Basic admin'])
        expect(await get(path, { ...claims, authorization })).toMatchObject({ code: 401 });
    }
    expect(await get(MACHINES, { 'impersonate-user': 'someone' })).toMatchObject({ code: 403 });
  });

  const asUser = {
    authenticate: ({ headers }) => ({ name: headers.user, role: 'cluster' }),
    review: async () => true,
  };
  const account = (name: string) => ({ user: `system:serviceaccount:kube-system:${name}` });

  test.each([
    [account('namespace-controller'), MACHINES, 200],
    [{ user: 'system:kube-controller-manager' }, MACHINES, 200],
    [{ user: 'admin', 'user-agent': 'kube-controller-manager/v1.34.3' }, MACHINES, 200],
    [account('generic-garbage-collector'), ONE, 403],
    [{ user: 'system:kube-controller-manager' }, ONE, 403],
  ])('%j cannot delete %s, and with the namespace setting gets %i', async (headers, path, code) => {
    const { story, send } = await startApi(asUser);
    story.apply(machine('one'));
    expect((await send('DELETE', path, undefined, headers)).code).toBe(403);
    const lenient = await startApi({ ...asUser, story, allowNamespaceDeletion: true });
    expect((await lenient.send('DELETE', path, undefined, headers)).code).toBe(code);
  });

  test('the namespace controller is refused only where it would take something from a namespace with VMs', async () => {
    const { story, send, get } = await startApi(asUser);
    const clear = async (path: string) =>
      (await send('DELETE', path, undefined, account('namespace-controller'))).code;
    const checks = MACHINES.replace('machines', 'machinehealthchecks');
    const inTeam = (path: string) => path.replace('openshift-machine-api', 'team');
    for (const file of [machine('one'), healthCheck('all')]) story.apply(file);
    await send('POST', inTeam(checks), withMetadata(healthCheck('all'), { namespace: 'team' }), {
      user: 'me',
    });

    const paths = [MACHINES, checks, SETS, inTeam(MACHINES), inTeam(checks)];
    expect(await Promise.all(paths.map(clear))).toEqual([403, 403, 200, 200, 200]);
    const left = await Promise.all(paths.map(async (path) => (await get(path, { user: 'me' })).items.length));
    expect(left).toEqual([1, 1, 0, 0, 0]);
    expect((await get(ONE, { user: 'me' })).metadata).not.toHaveProperty('deletionTimestamp');
  });

  test('an apply that creates needs the right to create', async () => {
    const { apply } = await startApi({ ...asUser, review: async (_, { verb }) => verb === 'patch' });
    expect((await apply(ONE, 'me', machine('one'))).body.message).toContain('cannot create');
  });
});
