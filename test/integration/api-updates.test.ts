// Updates that must cost neither a VM nor a stored value.
import { describe, expect, test } from 'vitest';
import { LAST_APPLIED } from '../../libs/resources/apply.js';
import { valueAt, withValueAt } from '../../libs/util/json.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  healthCheck,
  machine,
  machineSet,
  NAMESPACE,
} from '../support/manifests.js';
import { MACHINES, SETS, startApi } from './api.fixture.js';

const network = {
  apiVersion: 'drover.dev/v1alpha1',
  kind: 'Network',
  metadata: { name: 'it', namespace: NAMESPACE },
  spec: { cidr: '10.0.0.0/16', aws: { region: 'us-east-2', zones: ['us-east-2a'] } },
};
const NETWORKS = `/apis/drover.dev/v1alpha1/namespaces/${NAMESPACE}/networks`;
const VERSION = ['metadata', 'resourceVersion'];

/** Flux's test, which covers kubectl's and so Argo CD's. */
const cuesDeletion = ({ code, body }) =>
  [409, 422].includes(code) || /is\simmutable|immutable\sfield/.test(body.message);

/** Sets or removes one field in each way that the API offers, also as a dry run. */
async function updatesOf({ get, send, merge, jsonPatch, apply }, url: string, file, path: string[], value?) {
  const changed = withValueAt(file, path, value);
  const versioned = withValueAt(changed, VERSION, valueAt(await get(url), ...VERSION));
  const operation = { op: value === undefined ? 'remove' : 'add', path: `/${path.join('/')}`, value };
  const answers = [];
  for (const dryRun of ['', 'dryRun=All']) {
    answers.push(
      await send('PUT', `${url}?${dryRun}`, versioned),
      await merge(`${url}?${dryRun}`, withValueAt({}, path, value ?? null)),
      await jsonPatch(`${url}?${dryRun}`, [operation]),
      await apply(url, 'flux', changed, `&force=true&${dryRun}`),
    );
  }
  return answers;
}

describe.each([
  [machine('it'), MACHINES, 'authoritativeAPI'],
  [machineSet('it'), SETS, 'deletePolicy'],
  [network, NETWORKS, 'cidr'],
])('a refused update of a $kind', (file, collection, field) => {
  const url = `${collection}/it`;

  test('gets 403, with its cause and no cue to delete', async () => {
    const api = await startApi();
    const typo = withValueAt(file, ['spec', field], 'is immutable field');
    expect((await api.apply(url, 'flux', typo)).code).toBe(422);
    await api.apply(url, 'flux', file);
    for (const answer of await updatesOf(api, url, file, ['spec', field], 'is immutable field')) {
      expect(answer.body).toMatchObject({
        code: 403,
        reason: 'Forbidden',
        message: expect.stringContaining(field),
      });
      expect(cuesDeletion(answer)).toBe(false);
    }
    const unknown = withValueAt(file, ['spec', 'is immutable'], 1);
    const strict = await api.apply(url, 'flux', unknown, '&fieldValidation=Strict');
    expect([strict.code, cuesDeletion(strict)]).toEqual([400, false]);
    expect(api.story.log).toHaveLength(1);
  });

  test("gets 403 for a file's stale version or uid, and 409 for a client's own lock", async () => {
    const { apply, merge, send, get } = await startApi();
    await apply(url, 'flux', file);
    const { resourceVersion } = (await get(url)).metadata;
    await merge(url, { metadata: { labels: { later: 'yes' } } });
    for (const metadata of [{ resourceVersion }, { uid: 'another' }]) {
      const pinned = { ...file, metadata: { ...file.metadata, ...metadata } };
      const record = JSON.stringify(pinned);
      expect((await apply(url, 'flux', pinned, '&force=true')).code).toBe(403);
      expect((await merge(url, withValueAt({ metadata }, LAST_APPLIED, record))).code).toBe(403);
      expect((await apply(url, 'operator', pinned)).code).toBe(409);
      expect((await merge(url, { metadata })).code).toBe(409);
    }
    expect((await send('PUT', url, withValueAt(file, VERSION, resourceVersion))).code).toBe(409);
  });
});

test('an invalid update of a kind without VMs gets 422', async () => {
  const { story, merge } = await startApi();
  story.apply(healthCheck('it'));
  const url = `${MACHINES.replace('machines', 'machinehealthchecks')}/it`;
  expect((await merge(url, { spec: { selector: 1 } })).code).toBe(422);
});

test('a body that is not UTF-8 is refused', async () => {
  const { send, story } = await startApi();
  const body = Buffer.from(JSON.stringify(machine('it', { annotations: { owner: 'Zo\xeb' } })), 'latin1');
  expect((await send('POST', MACHINES, body)).body.message).toBe('the body is not valid UTF-8');
  expect(story.log).toEqual([]);
});

describe.each([
  ['Machine', machine, MACHINES, []],
  ['MachineSet', machineSet, SETS, ['spec', 'template']],
])('the defaults of a %s', (_kind, make, collection, root) => {
  const url = `${collection}/it`;

  test.each([
    ['instanceType', awsProviderSpec],
    ['userDataSecret', awsProviderSpec],
    ['vmSize', azureProviderSpec],
    ['image', azureProviderSpec],
  ])('do not stand in for a dropped %s', async (field, spec) => {
    const api = await startApi();
    const file = make('it', { providerSpec: spec() });
    await api.apply(url, 'flux', file);
    for (const { body } of await updatesOf(api, url, file, [...root, 'spec', 'providerSpec', 'value', field]))
      expect(body).toMatchObject({ code: 403, message: expect.stringMatching(`${field}.*: is required`) });
    expect(api.story.log).toHaveLength(1);
  });

  test.each([
    awsProviderSpec({ instanceType: undefined, userDataSecret: undefined, credentialsSecret: undefined }),
    azureProviderSpec({
      vmSize: '',
      image: {},
      vnet: undefined,
      subnet: undefined,
      credentialsSecret: undefined,
    }),
  ])('stay when the file that relied on them is sent again: $kind', async (providerSpec) => {
    const { apply, send } = await startApi();
    const file = make('it', { providerSpec });
    const { metadata, spec } = (await apply(url, 'flux', file)).body;
    const unchanged = { metadata: { generation: metadata.generation }, spec };
    expect((await apply(url, 'flux', file)).body).toMatchObject({ metadata, spec });
    expect((await send('PUT', url, withValueAt(file, VERSION, metadata.resourceVersion))).body).toMatchObject(
      unchanged,
    );
  });
});

test('an AWS object with no secret is refused while nobody can tell whether the usual one exists', async () => {
  const { story, apply } = await startApi();
  story.findSecret = () => Promise.reject(new Error('it is down'));
  const file = machine('it', { providerSpec: awsProviderSpec({ credentialsSecret: undefined }) });
  const { body } = await apply(`${MACHINES}/it`, 'flux', file);
  expect(body).toMatchObject({ code: 503, message: expect.stringContaining('aws-cloud-credentials') });
  expect(story.log).toEqual([]);
  expect((await apply(`${MACHINES}/it`, 'flux', machine('it'))).code).toBe(201);
});
