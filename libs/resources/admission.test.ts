import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Annotation, Label, MACHINE_FINALIZER } from '../schema/well-known.js';
import { valueAt, withValueAt } from '../util/json.js';
import { identify } from './admission.js';
import {
  admit,
  admitted,
  awsValue,
  azureValue,
  machine,
  machineSet,
  object,
  set,
} from './manifests.fixture.js';

const infrastructure = {
  infrastructureName: 'infra',
  platformStatus: { type: 'AWS', aws: { region: 'ap-southeast-3' } },
};

describe('identity', () => {
  test('a namespaced kind gets the default namespace, and a cluster-scoped one none', () => {
    expect(identify(machine())).toMatchObject({ name: 'one', namespace: 'openshift-machine-api' });
    const scoped = set(object('ClusterAutoscaler', 'default', {}), 'metadata.namespace', 'x');
    expect(identify(scoped)).toMatchObject({ namespace: '' });
  });

  test('a generateName stands in for a name', () => {
    expect(identify(set(machine(), 'metadata', { generateName: 'm-' }))).toMatchObject({
      name: '',
      generateName: 'm-',
    });
  });

  test.each([
    ['text', ': must be a Kubernetes object'],
    [set(machine(), 'kind', 'Deployment'), 'kind: Drover does not manage the kind "Deployment"'],
    [set(machine(), 'kind', 'constructor'), 'kind: Drover does not manage'],
    [set(machine(), 'kind', 'machineset'), 'kind: must be spelled MachineSet'],
    [
      set(machine(), 'apiVersion', 'cluster.x-k8s.io/v1beta1'),
      'apiVersion: must be machine.openshift.io/v1beta1',
    ],
    [set(machine(), 'metadata.name', undefined), 'metadata.name: is required'],
    [set(machine(), 'metadata.name', 'a.*'), 'metadata.name: must be at most 253'],
    [set(machine(), 'metadata.namespace', '../x'), 'metadata.namespace: must be at most 63'],
    [object('Infrastructure', 'other', {}), 'metadata.name: must be "cluster"'],
  ])('refuses case %#', (applied, error) => {
    expect(admit(applied).errors).toEqual([expect.stringContaining(error)]);
  });

  test('a Secret is told where to go, without its data', () => {
    const { errors } = admit({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 's' },
      data: { key: 'hunter2' },
    });
    expect(errors).toEqual([expect.stringContaining('--secrets-dir')]);
    expect(errors.join()).not.toContain('hunter2');
  });
});

describe('unknown fields', () => {
  const typo = machineSet({ ...awsValue, keyname: 'hunter2' });

  test('warn with the nearest name, and are stored nowhere', () => {
    const { manifest, warnings } = admit(typo);
    expect(warnings).toEqual(['keyname: unknown field, ignored; the nearest known name is "keyName"']);
    expect(JSON.stringify(manifest)).not.toContain('hunter2');
  });

  test('are errors under strict', () => {
    expect(admit(typo, { strict: true })).toMatchObject({
      manifest: undefined,
      errors: [expect.stringMatching(/^keyname/)],
    });
  });

  test('do not include what every export has', () => {
    const metadata = { name: 'pool', uid: 'u', resourceVersion: '7', generation: 2, managedFields: [{}] };
    const exported = set(
      { ...machineSet(), metadata, status: { replicas: 9 } },
      'spec.template.metadata.creationTimestamp',
      null,
    );
    expect(admitted(exported, { strict: true })).toEqual(admitted(machineSet()));
  });

  test('__proto__ and constructor are harmless', () => {
    const sneaky = JSON.parse('{"__proto__": {"polluted": 1}, "constructor": "x"}');
    expect(admit(machineSet(awsValue, sneaky), { current: admitted(machineSet()) }).warnings).toHaveLength(2);
    expect(admit(set(machineSet(), 'metadata.labels', sneaky)).errors).toEqual([
      'metadata.labels.__proto__: this key is not allowed',
    ]);
    expect({}).not.toHaveProperty('polluted');
  });
});

describe('merging', () => {
  test.each([
    machine(),
    machine(azureValue),
    machineSet({ ...awsValue, marketType: '', publicIp: null, spotMarketOptions: { maxPrice: 0.07 } }),
    object('Infrastructure', 'cluster', {}),
  ])('a second apply of a $kind changes nothing', (applied) => {
    const current = admitted(applied);
    expect(admitted(applied, { current })).toEqual(current);
  });

  test('a field that the file drops goes, and what others added stays', () => {
    const current = admitted(
      set(machineSet({ ...awsValue, spotMarketOptions: {} }), 'metadata.labels', { mine: '1' }),
    );
    current.metadata.labels.theirs = '2';
    const next = admitted(machineSet(), { current });
    expect(next.metadata.labels).toEqual({ theirs: '2' });
    expect(next.spec).toEqual(admitted(machineSet()).spec);
  });

  test('replicas default to 1, keep an explicit 0, and never change by omission', () => {
    expect(admitted(machineSet()).spec.replicas).toBe(1);
    expect(admitted(machineSet(awsValue, { replicas: 0 })).spec.replicas).toBe(0);
    const current = admitted(machineSet(awsValue, { replicas: 7 }));
    expect(admitted(machineSet(), { current }).spec.replicas).toBe(7);
    expect(admitted(machineSet(awsValue, { replicas: null }), { current }).spec.replicas).toBe(7);
  });

  test("an export's own last-applied record is replaced", () => {
    const exported = set(machineSet(), 'metadata.annotations', { [Annotation.lastApplied]: '{"old":1}' });
    expect(admitted(exported).metadata.annotations[Annotation.lastApplied]).not.toContain('old');
  });

  test('defaults do not clash with a later image or another cloud', () => {
    const current = admitted(machineSet(azureValue));
    expect(admit(machineSet({ ...azureValue, image: { resourceID: '/x' } }), { current }).errors).toEqual([]);
    expect(admitted(machineSet(), { current, strict: true }).spec).toEqual(admitted(machineSet()).spec);
  });
});

describe('Machine', () => {
  const held = machine(awsValue, { providerID: 'aws:///eu-west-1a/i-0abc' });
  const hooked = (owner: string) =>
    machine(awsValue, { lifecycleHooks: { preDrain: [{ name: 'hold', owner }] } });

  test('takes its cloud, region and cluster from the Infrastructure', () => {
    const bare = set(machine({ ...awsValue, kind: null, placement: null }), 'metadata.labels', undefined);
    const { metadata, spec } = admitted(bare, { infrastructure });
    expect(metadata.labels).toEqual({ [Label.cluster]: 'infra' });
    expect(valueAt(spec, 'providerSpec', 'value')).toMatchObject({
      kind: 'AWSMachineProviderConfig',
      placement: { region: 'ap-southeast-3' },
    });
    expect(admit(bare).errors).toEqual([
      expect.stringContaining('metadata.labels: needs the label'),
      expect.stringContaining('kind: is required'),
    ]);
  });

  test('keeps its providerID, which cannot be added or changed', () => {
    const current = admitted(held);
    const withId = (providerID: string) => machine(awsValue, { providerID });
    for (const applied of [machine(), withId(''), withId('aws:///i-0abc')]) {
      expect(admitted(applied, { current }).spec.providerID).toBe('aws:///eu-west-1a/i-0abc');
    }
    expect(admit(withId('aws:///i-0def'), { current }).errors[0]).toContain('cannot change');
    expect(admit(held, { current: admitted(machine()) }).errors[0]).toContain('cannot be added');
    expect(admit(machine(azureValue, { providerID: 'aws:///i-0abc' })).errors[0]).toContain(
      'must have the form azure:',
    );
  });

  test('stays in its cloud', () => {
    expect(admit(machine(azureValue), { current: admitted(machine()) }).errors[0]).toContain(
      'kind: cannot change',
    );
  });

  test.each([
    [[], []],
    [['example.com/mine'], ['example.com/mine']],
    [['example.com/mine'], []],
  ])('keeps its finalizer while deleting, when a file with %j now has %j', (before, after) => {
    const current = admitted(set(machine(), 'metadata.finalizers', before));
    const again = admitted(set(machine(), 'metadata.finalizers', after), { current, deleting: true });
    expect(again.metadata.finalizers).toEqual([...after, MACHINE_FINALIZER]);
  });

  test('loses its finalizer only while deleting, and only when the file says so', () => {
    const current = admitted(set(machine(), 'metadata.finalizers', [MACHINE_FINALIZER]));
    const cleared = set(machine(), 'metadata.finalizers', []);
    expect(admitted(cleared, { current }).metadata.finalizers).toEqual([MACHINE_FINALIZER]);
    expect(admitted(machine(), { current, deleting: true }).metadata.finalizers).toEqual([MACHINE_FINALIZER]);
    expect(admitted(cleared, { current, deleting: true }).metadata.finalizers).toEqual([]);
  });

  test('while deleting, can lose a hook but not gain or change one', () => {
    const context = { current: admitted(hooked('etcd')), deleting: true };
    expect(admit(hooked('etcd'), context).errors).toEqual([]);
    expect(admitted(machine(), context).spec.lifecycleHooks).toBeUndefined();
    expect(admit(hooked('other'), context).errors[0]).toContain('cannot be added or changed');
  });
});

describe('MachineSet', () => {
  test.each([
    ['spec.replicas', -1, 'must be at least 0, not -1'],
    ['spec.replicas', 100_001, 'must be at most 100000, not 100001'],
    ['spec.replicas', 1.5, 'must be a whole number, not 1.5'],
    ['spec.replicas', '3', 'must be a number, not "3"; remove the quotes'],
    ['spec.deletePolicy', 'oldest', 'must be one of Random, Newest, Oldest, not "oldest"'],
    ['spec.selector', {}, 'must not be empty'],
    ['spec.selector.matchLabels.pool', 'b', 'must match spec.selector, which needs pool=b'],
    ['spec.selector.matchExpressions', [{ key: 'a', operator: 'In' }], 'must have a value with In'],
    ['spec.template.metadata.labels.size', 3, 'must be text, not 3; put the value in quotes'],
    ['spec.template.metadata.labels.a b', 'c', 'the key must be at most 63'],
    ['spec.template.spec.providerID', 'aws:///i-0abc', 'must not be in a template'],
    ['spec.template.spec.taints', [{ key: 'a' }], 'taints.0.effect: is required'],
    ['spec.authoritativeAPI', 'ClusterAPI', 'Cluster API'],
    ['metadata.annotations.big', 'x'.repeat(300_000), 'the limit is 256 KiB'],
    ['spec.deep', JSON.parse(`${'['.repeat(5000)}${']'.repeat(5000)}`), 'nests more than 64'],
  ])('refuses a bad %s (%#)', (path, value, error) => {
    expect(admit(set(machineSet(), path, value))).toMatchObject({
      manifest: undefined,
      errors: [expect.stringContaining(error)],
    });
  });

  test('its selector is immutable', () => {
    const wider = set(machineSet(), 'spec.selector.matchLabels', { [Label.cluster]: 'herd' });
    expect(admit(wider, { current: admitted(machineSet()) }).errors).toEqual([
      'spec.selector: cannot change; it is pool=a',
    ]);
  });

  test('its template takes the cluster label from the Infrastructure', () => {
    const bare = set(machineSet(), 'spec.template.metadata.labels', { pool: 'a' });
    expect(
      valueAt(admitted(bare, { infrastructure }).spec, 'template', 'metadata', 'labels', Label.cluster),
    ).toBe('infra');
  });
});

test('any value in any field gives a manifest or errors, and never throws', () => {
  const pathsOf = (value: unknown): string[][] =>
    typeof value === 'object' && value !== null
      ? Object.entries(value).flatMap(([key, child]) => [
          [key],
          ...pathsOf(child).map((rest) => [key, ...rest]),
        ])
      : [];
  for (const base of [machine(), machineSet(azureValue)]) {
    const current = admitted(base);
    const paths = [...pathsOf(base), ['metadata', 'annotations'], ['metadata', 'finalizers']];
    fc.assert(
      fc.property(fc.constantFrom(...paths), fc.jsonValue(), fc.boolean(), (path, value, update) => {
        const { manifest, errors } = admit(
          withValueAt(base, path, value as never),
          update ? { current } : {},
        );
        expect(manifest === undefined).toBe(errors.length > 0);
      }),
      { numRuns: 500 },
    );
  }
});
