import { describe, expect, it } from 'vitest';
import { checkOf, failedCheck, passed, warned } from '../../libs/providers/aspects.js';
import { healthCheck, infrastructure, machine, machineSet, SET_LABEL } from '../../test/support/manifests.js';
import { companionsInDrover } from './companions.js';
import { leaverOf } from './hand-back.js';
import { machineForCluster, machineForDrover, setForCluster } from './objects.js';
import { planAdoption, planHandBack } from './plan.js';
import { judge } from './preflight.js';

const MASTER = { 'machine.openshift.io/cluster-api-machine-role': 'master' };
const AUTOSCALED = { 'machine.openshift.io/cluster-api-autoscaler-node-group-max-size': '3' };

function member(name: string, { labels = {}, spec = {}, ...metadata } = {}) {
  const made = machine(name, {
    labels: { [SET_LABEL]: 'a', ...labels },
    spec: { providerID: `aws:///z/i-${name}`, ...spec },
  });
  const ownerReferences = [{ kind: 'MachineSet', name: 'a', controller: true }];
  return { ...made, metadata: { ...made.metadata, ownerReferences, ...metadata } };
}
const side = (parts = {}) => ({ sets: [], machines: [], autoscalers: [], healthChecks: [], ...parts });
const withSet = (parts = {}) => side({ sets: [machineSet('a')], machines: [member('a1')], ...parts });
const loose = machineSet('loose', { spec: { selector: { matchLabels: { [SET_LABEL]: 'a' } } } });
const only = (text: string) => [expect.stringContaining(text)];

describe('an adoption', () => {
  const plan = (theirs, own = side(), moving = ['a']) =>
    planAdoption('a', theirs, own, { copy: false, moving });

  it('of a plain set has nothing against it', () => {
    expect(plan(withSet())).toMatchObject({ refusals: [], warnings: [] });
  });

  it.each([
    ['no such MachineSet', side(), side()],
    ['control plane', withSet({ sets: [machineSet('a', { labels: MASTER })] }), side()],
    ['control plane', withSet({ machines: [member('m', { labels: MASTER, ownerReferences: [] })] }), side()],
    ['MachineSet loose selects', withSet({ sets: [machineSet('a'), loose] }), side()],
    [
      'no VM on record for a1',
      withSet({ machines: [member('a1', { spec: { providerID: undefined } })] }),
      side(),
    ],
    [
      'a1 failed with no VM on record. Delete it',
      withSet({
        machines: [{ ...member('a1', { spec: { providerID: undefined } }), status: { phase: 'Failed' } }],
      }),
      side(),
    ],
    ['of this name already', withSet(), side({ sets: [machineSet('a')] })],
    ['holds the VMs of a1', withSet(), side({ machines: [member('a1', { ownerReferences: [] })] })],
    ['another Machine under the name a1', withSet(), side({ machines: [member('b1', { name: 'a1' })] })],
    [
      'of the cluster other',
      withSet({ infrastructure: infrastructure() }),
      side({ infrastructure: infrastructure({ infrastructureName: 'other' }) }),
    ],
  ])('is refused: %s', (text, theirs, own) => {
    expect(plan(theirs, own).refusals).toEqual(only(text));
  });

  it.each([
    ['Argo CD', { annotations: { 'argocd.argoproj.io/tracking-id': 'app' } }],
    ['Flux', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'infra' } }],
    ['Flux', { managedFields: [{ manager: 'kustomize-controller' }] }],
    ['MachinePool pool', { ownerReferences: [{ kind: 'MachinePool', name: 'pool' }] }],
  ])('warns that %s would make the set again', (tool, metadata) => {
    const set = machineSet('a');
    const sets = [{ ...set, metadata: { ...set.metadata, ...metadata } }];
    expect(plan(withSet({ sets })).warnings).toEqual(only(`${tool} seems to manage MachineSet a`));
  });

  it('warns of two autoscalers, unless every autoscaled set moves', () => {
    const sets = ['a', 'b'].map((name) => machineSet(name, { annotations: AUTOSCALED }));
    const theirs = withSet({
      sets,
      clusterAutoscaler: { kind: 'ClusterAutoscaler', metadata: { name: 'default' }, spec: {} },
    });
    expect(plan(theirs).warnings).toEqual(only('goes on autoscaling b'));
    expect(plan(theirs, side(), ['a', 'b']).warnings).toEqual([]);
  });

  it("warns that a user's finalizer stays behind", () => {
    const machines = [member('a1', { finalizers: ['machine.machine.openshift.io', 'example.com/ipam'] })];
    expect(plan(withSet({ machines })).warnings).toEqual(
      only('finalizer example.com/ipam of a1 does not move'),
    );
  });

  it("renews the health checks that --copy brought, and keeps Drover's own", () => {
    const copied = (name, spec = {}) => healthCheck(name, spec, { 'drover.dev/move-state': 'copy' });
    const forB = { selector: { matchLabels: { [SET_LABEL]: 'b' } } };
    const theirs = [
      healthCheck('changed', { maxUnhealthy: 1 }),
      healthCheck('narrowed', forB),
      healthCheck('b', forB),
    ];
    const own = [
      copied('changed', { maxUnhealthy: 9 }),
      copied('narrowed'),
      copied('gone', forB),
      copied('b', forB),
      healthCheck('own'),
    ];
    const { steps, warnings } = plan(withSet({ healthChecks: theirs }), side({ healthChecks: own }));
    expect(steps.slice(0, 2)).toEqual([
      "Drop Drover's earlier copy of MachineHealthCheck changed, MachineHealthCheck narrowed, MachineHealthCheck gone",
      'Copy to Drover: MachineHealthCheck changed',
    ]);
    expect(warnings).toEqual([]);
  });

  it('that is over has no step left', () => {
    expect(plan(side(), withSet())).toMatchObject({ steps: [], refusals: [] });
  });

  it("keeps a Machine's own hooks, and none of the move's", () => {
    const own = { name: 'backup', owner: 'team' };
    const hooked = machineForCluster(
      member('a1', { spec: { lifecycleHooks: { preDrain: [own] } } }),
      'a1',
      'a',
    );
    expect(hooked.spec.lifecycleHooks.preDrain).toHaveLength(2);
    expect(hooked.metadata.ownerReferences).toBeUndefined();
    expect(machineForDrover(hooked, 'a').spec.lifecycleHooks).toEqual({ preDrain: [own] });
  });
});

describe("the doctor's findings", () => {
  const examined = (kind: string, name: string, ...checks) => ({
    subject: { kind, name, uid: 'here' },
    checks,
  });
  const found = (...more) => [
    ...more,
    examined('Cluster', '', checkOf('connection', passed(''))),
    examined('Drover', '', checkOf('mode', passed(''))),
  ];

  it("refuse a set for its own faults, but not for another's or for a lack of room", () => {
    const [image, quota] = [
      checkOf('image', failedCheck('no such AMI')),
      checkOf('quota', failedCheck('full')),
    ];
    const all = found(examined('MachineSet', 'a', image), examined('MachineSet', 'b', quota));
    expect(judge(all, 'a', 'here', false)).toEqual({ refusals: ['image: no such AMI'], warnings: [] });
    expect(judge(all, 'b', 'here', false)).toEqual({ refusals: [], warnings: ['quota: full'] });
  });

  it("refuse a set with a Machine whose secret is missing, though the template's works", () => {
    const account = { credentials: { name: 'old' } };
    const all = found(
      { ...examined('Account', 'old', checkOf('credentials', failedCheck('no secret old'))), account },
      { ...examined('Machine', 'a1'), account },
    );
    expect(judge(all, 'a', 'here', false, ['a1']).refusals).toEqual(['credentials: no secret old']);
    expect(judge(all, 'b', 'here', false, ['b1']).refusals).toEqual([]);
  });

  it('refuse a Drover with another cluster, or none', () => {
    expect(judge(found(), 'a', 'elsewhere', false).refusals).toEqual(only('another cluster'));
    const detached = examined('Cluster', '', checkOf('connection', warned('no cluster is attached')));
    expect(judge(found(detached), 'a', 'here', false).refusals).toEqual(only('no cluster is attached'));
  });
});

describe('a hand-back', () => {
  it.each([
    ['of this name already', side({ sets: [machineSet('a')] }), withSet()],
    ['MachineSet loose selects', side({ sets: [loose] }), withSet()],
    [
      'of the cluster other',
      side({ infrastructure: infrastructure() }),
      withSet({ infrastructure: infrastructure({ infrastructureName: 'other' }) }),
    ],
    [
      'Remove its finalizer example.com/ipam',
      side({ machines: [member('a1', { deletionTimestamp: 'now', finalizers: ['example.com/ipam'] })] }),
      withSet(),
    ],
    ["also adopt the cluster's x", side({ machines: [member('x', { ownerReferences: [] })] }), withSet()],
    [
      'keeps a1 in Drover',
      side(),
      withSet({ machines: [member('a1', { annotations: { 'drover.dev/protect': 'true' } })] }),
    ],
    [
      'Give --kubeconfig',
      undefined,
      withSet({ sets: [machineSet('a', { annotations: { 'drover.dev/move-state': 'in' } })] }),
    ],
  ])('is refused: %s', (text, theirs, own) => {
    expect(planHandBack('a', theirs, own, ['a']).refusals).toEqual(only(text));
  });

  it('leaves off the marks by which Argo CD would prune the set', () => {
    const set = machineSet('a', { annotations: { 'argocd.argoproj.io/tracking-id': 'app', team: 'web' } });
    const labels = { 'app.kubernetes.io/instance': 'app', team: 'web' };
    const { metadata } = setForCluster({ ...set, metadata: { ...set.metadata, labels } }, 1);
    expect([metadata.labels, metadata.annotations]).toEqual([{ team: 'web' }, { team: 'web' }]);
  });

  it('raises the count for a surplus, which the Machine API would delete', () => {
    const own = withSet({ machines: [member('a1'), member('a2')] });
    expect(planHandBack('a', side(), own, ['a']).warnings).toEqual(only('rise to 2'));
    expect(setForCluster(own.sets[0], 2).spec.replicas).toBe(2);
  });

  it("leaves out a health check that would select the cluster's control plane", () => {
    const narrow = healthCheck('narrow', { selector: { matchLabels: { [SET_LABEL]: 'a' } } });
    const own = withSet({ healthChecks: [healthCheck('all'), narrow] });
    expect(companionsInDrover(own.sets[0], own)).toEqual([narrow]);
    expect(planHandBack('a', side(), own, ['a']).warnings).toEqual(
      only('MachineHealthCheck all is left out'),
    );
  });

  it('names a Machine after a VM that cannot be renamed', () => {
    const salted = member('a1', { spec: { providerID: 'azure:///subscriptions/s/virtualMachines/A1-x7' } });
    expect(leaverOf(salted, { exists: true, name: 'a1-x7' })).toMatchObject({ name: 'a1-x7' });
  });

  it('waits for a VM that no read shows, until Drover knows it to be gone', () => {
    expect(leaverOf(member('a1'), { exists: false })).toContain('to show the VM');
    const status = { conditions: [{ type: 'InstanceExists', status: 'False' }] };
    expect(leaverOf({ ...member('a1'), status }, { exists: false })).toMatchObject({ alive: false });
  });
});
