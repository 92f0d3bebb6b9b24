import { describe, expect, it } from 'vitest';
import { ApplyOutcome } from '../../../../libs/gen/drover/v1/controller.js';
import { MODE } from '../../../../libs/model/oversight/state.js';
import {
  bounds,
  clusterAutoscaler,
  headroom,
  machineAutoscaler,
} from '../../../../test/support/autoscaling.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  budget,
  CLUSTER_ID,
  healthCheck,
  infrastructure,
  machine,
  machineSet,
  REGION,
  SET_LABEL,
} from '../../../../test/support/manifests.js';
import { network } from '../../../../test/support/networks.js';
import { SetStory } from '../../machine-set/story.fixture.js';
import { planned } from '../../network/network.fixture.js';
import { onStart } from '../../observe-only/mode.js';
import { Cloud } from '../../shell/cloud.js';
import { plan } from './plan.js';

const ROLLING = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
const LARGER = awsProviderSpec({ instanceType: 'm6i.xlarge' });

function running(replicas = 0) {
  const story = new SetStory();
  if (replicas > 0) story.apply(machineSet('pool', { replicas }));
  story.joinAll();
  return story;
}

/** Against an actuator that finds everything. The real ones are in the integration test. */
async function planOf(story, ...objects) {
  const asked = [];
  const resources = ['rg', 'worker-subnet', 'nsg'].map((key) => planned(key));
  const actuator = {
    planNetwork: async () => ({ result: { $case: 'plan', value: { resources } } }),
    async check(request) {
      asked.push(request);
      return {
        result: {
          $case: 'checked',
          value: { account: [], lists: request.items.map(() => ({ checks: [], allowances: [] })) },
        },
      };
    },
  };
  const cloud = new Cloud(new Map(Object.entries({ aws: actuator, azure: actuator })), story.fleet);
  const before = JSON.stringify(story.fleet.image(0));
  const requests = objects.map((each) => ({ objectJson: JSON.stringify(each), strict: false }));
  const responses = await plan(requests, {
    store: { world: () => story.world },
    cloud,
    newId: () => crypto.randomUUID(),
  });
  expect(JSON.stringify(story.fleet.image(0))).toBe(before);
  return { responses, asked };
}

it('names the very Machines that the apply then removes, and shows only the fields that change', async () => {
  const story = running(5);
  const smaller = machineSet('pool', { replicas: 2, providerSpec: LARGER });
  const [{ differences, machines, notes }] = (await planOf(story, smaller)).responses;
  expect(differences.map(({ path, beforeJson, afterJson }) => [path.at(-1), beforeJson, afterJson])).toEqual([
    ['replicas', '5', '2'],
    ['instanceType', '"m6i.large"', '"m6i.xlarge"'],
  ]);
  expect(notes).toEqual([expect.stringContaining('stay as they are: 2')]);

  story.apply(smaller);
  story.settleSets();
  expect(story.deleting).toHaveLength(3);
  expect(machines).toEqual({
    create: 0,
    adopt: [],
    replace: [],
    remove: story.deleting.map(({ ref }) => ref.name).sort(),
  });
});

it('shows a rollout, and that it waits while Drover only observes', async () => {
  const story = running(2);
  story.commit(MODE, onStart(true, story.fleet));
  const { responses } = await planOf(
    story,
    machineSet('pool', { replicas: 3, providerSpec: LARGER, annotations: ROLLING }),
  );
  expect(responses).toMatchObject([
    {
      machines: { create: 1, replace: story.members.map(({ ref }) => ref.name).sort() },
      notes: [expect.stringContaining('only observes')],
    },
  ]);
});

it('counts a set that is given twice once, as it ends up', async () => {
  const { responses } = await planOf(
    running(),
    machineSet('pool', { replicas: 9 }),
    machineSet('pool', { replicas: 2 }),
  );
  expect(responses.map(({ outcome, machines }) => [outcome, machines?.create])).toEqual([
    [ApplyOutcome.CREATED, undefined],
    [ApplyOutcome.CONFIGURED, 2],
  ]);
});

it('warns of a set outside the input that would adopt a Machine too many', async () => {
  const { responses } = await planOf(running(1), machine('guest', { labels: { [SET_LABEL]: 'pool' } }));
  expect(responses[1]).toMatchObject({
    object: { name: 'pool' },
    machines: { adopt: ['guest'], remove: [] },
    notes: [expect.stringContaining('more Machines (2) than replicas (1)')],
  });
});

const namesOf = (machines) => machines.map(({ ref }) => ref.name).sort();

/** As the controller does it: the sets act between one object and the next. */
function removedBy(story, ...objects) {
  const leaving = story.deleting;
  for (const each of objects) {
    story.apply(each);
    story.settleSets();
  }
  return namesOf(story.deleting.filter((each) => !leaving.includes(each)));
}

const pool = (replicas, spec = {}, options = {}) => {
  const manifest = machineSet('pool', { replicas, ...options });
  return { ...manifest, spec: { ...manifest.spec, ...spec } };
};

describe('a set that acts before its own turn in the input', () => {
  const oldestFirst = (replicas) => pool(replicas, { deletePolicy: 'Oldest' });
  const guest = machine('guest', { labels: { [SET_LABEL]: 'pool' } });
  function full() {
    const story = running(2);
    story.apply(oldestFirst(2));
    story.now += 1000;
    return story;
  }

  it('removes no Machine for one that joins it before the input makes room', async () => {
    const story = full();
    const [, { machines, notes }] = (await planOf(story, guest, oldestFirst(3))).responses;
    expect(machines).toMatchObject({ create: 0, adopt: ['guest'], remove: [] });
    expect(removedBy(story, guest, oldestFirst(3))).toEqual([]);
    expect(notes).toEqual([]);
  });

  it('removes none while Drover only observes', async () => {
    const story = full();
    story.commit(MODE, onStart(true, story.fleet));
    const { responses } = await planOf(story, guest, oldestFirst(3));
    expect(responses[1]).toMatchObject({ machines: { create: 0, remove: [] }, notes: [] });
  });

  it('removes Machines for each count that it passes through', async () => {
    const story = running(5);
    const input = [pool(4), pool(1), pool(5)];
    const { machines } = (await planOf(story, ...input)).responses[2];
    expect(machines).toMatchObject({ create: 4, remove: removedBy(story, ...input) });
  });

  it('removes no Machine in a swap of members', async () => {
    const story = full();
    const leaver = machine(story.members[1].ref.name, { labels: { [SET_LABEL]: 'none' } });
    const { responses } = await planOf(story, guest, leaver);
    expect(responses[2]).toMatchObject({ machines: { remove: [] }, notes: [] });
    expect(removedBy(story, guest, leaver)).toEqual([]);
  });

  it('may fill a gap that the input then closes', async () => {
    const story = full();
    const leaver = machine(story.members[1].ref.name, { labels: { [SET_LABEL]: 'none' } });
    const { responses } = await planOf(story, leaver, oldestFirst(1));
    expect(responses[1].notes).toEqual([expect.stringContaining('may first create 1')]);
  });
});

describe('a rollout under way', () => {
  const changed = (annotations) => pool(2, {}, { providerSpec: LARGER, annotations });
  function surging() {
    const story = running(2);
    story.apply(changed(ROLLING));
    story.settleSets();
    return story;
  }

  it('loses its surge when it is turned off', async () => {
    const story = surging();
    const [{ machines }] = (await planOf(story, changed({}))).responses;
    expect(machines).toMatchObject({ remove: removedBy(story, changed({})), replace: [] });
    expect(machines.remove).toHaveLength(1);
  });

  it('is said to be stalled, unless the input mends the template', async () => {
    const story = surging();
    story.fail(story.unlaunched[0]);
    story.settleSets();
    const notesOf = async (manifest) => (await planOf(story, manifest)).responses[0].notes;
    expect(await notesOf(changed(ROLLING))).toEqual([expect.stringMatching(/stalled.*no such image/)]);
    const providerSpec = awsProviderSpec({ instanceType: 'm7i.large' });
    expect(await notesOf(pool(2, {}, { providerSpec, annotations: ROLLING }))).toEqual([]);
  });
});

it("says what a change to a Machine's own providerSpec leads to", async () => {
  const story = running(2);
  const [sound, failed] = story.members;
  story.fail(failed);
  const planFor = async ({ ref }) =>
    (await planOf(story, machine(ref.name, { providerSpec: LARGER }))).responses;
  expect(await planFor(sound)).toMatchObject([{ notes: [expect.stringContaining('is not replaced')] }]);
  expect(await planFor(failed)).toMatchObject([{ notes: [expect.stringContaining('stays Failed')] }]);

  story.apply(pool(2, {}, { annotations: ROLLING }));
  expect(await planFor(sound)).toMatchObject([{ notes: [] }, { machines: { replace: [sound.ref.name] } }]);
});

describe('a health check', () => {
  const doctor = (spec = {}) =>
    healthCheck('doctor', {
      unhealthyConditions: [{ type: 'DiskPressure', status: 'True', timeout: '5m' }],
      ...spec,
    });
  /** One Machine is sound, one has failed, one is past the timeout and one is not yet. */
  function ailing() {
    const story = running(4);
    const [, failed, overdue, recent] = story.members;
    story.fail(failed);
    story.putNode(overdue.ref.name, { conditions: { DiskPressure: 'True' } });
    story.now += 600_000;
    story.putNode(recent.ref.name, { conditions: { DiskPressure: 'True' } });
    return { story, due: namesOf([failed, overdue]), recent };
  }

  it('replaces the very Machines that it then deletes, each once', async () => {
    const { story, due, recent } = ailing();
    const twin = { ...doctor(), metadata: { name: 'twin' } };
    expect((await planOf(story, doctor(), twin)).responses).toMatchObject([
      { machines: { replace: due }, notes: [expect.stringContaining(recent.ref.name)] },
      { machines: { replace: [] } },
    ]);
    story.apply(doctor());
    expect(story.proposed.sort()).toEqual(due);
  });

  it('replaces none beyond maxUnhealthy, while paused, or with no view of the cluster', async () => {
    const { story } = ailing();
    const paused = healthCheck('doctor', doctor().spec, { 'cluster.x-k8s.io/paused': '' });
    const expectHeld = async (check, why) =>
      expect((await planOf(story, check)).responses).toMatchObject([
        { machines: { replace: [] }, notes: [expect.stringContaining(why)] },
      ]);
    await expectHeld(doctor({ maxUnhealthy: 2 }), '3 Machines are unhealthy');
    await expectHeld(paused, 'paused');
    story.contact({ type: 'lost', message: 'connection refused' });
    await expectHeld(doctor(), 'cannot be read');
  });

  it('outside the input is listed only if the input sets it off', async () => {
    const { story, due } = ailing();
    story.apply(doctor());
    expect((await planOf(story, pool(4))).responses).toHaveLength(1);
    story.apply(pool(4, {}, { annotations: { 'drover.dev/release': 'true' } }));
    expect((await planOf(story, pool(4))).responses[1]).toMatchObject({
      object: { name: 'doctor' },
      machines: { replace: due },
    });
  });

  it('replaces a failed Machine of an export', async () => {
    const source = new SetStory();
    source.apply(pool(1));
    source.settleSets();
    source.fail(source.members[0]);
    const { responses } = await planOf(running(), ...source.export().reverse(), doctor());
    expect(responses[2].machines.replace).toEqual(namesOf(source.members));
  });
});

it("takes a set's bounds from the input's MachineAutoscaler, and says what autoscaling may do", async () => {
  const story = running(2);
  const notesOf = async (...objects) => (await planOf(story, ...objects)).responses.map(({ notes }) => notes);
  const [limits, settings] = [machineAutoscaler('pool', 1, 9), clusterAutoscaler()];
  expect(await notesOf(limits)).toEqual([[expect.stringContaining('no ClusterAutoscaler')]]);
  expect(await notesOf(machineAutoscaler('poll', 1, 9))).toEqual([
    [expect.stringContaining('no MachineSet poll')],
  ]);
  expect(await notesOf(pool(3, {}, { annotations: bounds(3, 4) }), limits, settings)).toEqual([
    [expect.stringContaining('from 1 to 9')],
    [expect.stringContaining('MachineSet pool from its 3 replicas, between 1 and 9')],
    [expect.stringMatching(/may create and remove Machines.*: pool$/)],
  ]);
});

it('shows that an export launches and removes nothing', async () => {
  const exported = running(3).export().reverse();
  const { responses } = await planOf(running(), ...exported);
  expect(responses.slice(0, 3).map(({ notes }) => notes[0])).toEqual(
    Array(3).fill(expect.stringContaining('takes over aws:///')),
  );
  expect(responses[3].machines).toMatchObject({ create: 0, remove: [], adopt: { length: 3 } });
});

it('neither counts nor checks what would be refused', async () => {
  const { responses, asked } = await planOf(running(), machineSet('pool', { replicas: -1 }), {
    kind: 'Teapot',
  });
  const refused = { outcome: ApplyOutcome.REFUSED, errors: [expect.anything()], machines: undefined };
  expect(responses[0]).toMatchObject(refused);
  expect(responses[1].outcome).toBe(ApplyOutcome.REFUSED);
  expect(asked).toEqual([]);
});

it("takes defaults and endpoints from the input's Infrastructure, in one read-only request for equal specs", async () => {
  const serviceEndpoints = [{ name: 'ec2', url: 'https://ec2.invalid' }];
  const sets = ['a', 'b'].map((name) =>
    machineSet(name, { providerSpec: awsProviderSpec({ placement: undefined }) }),
  );
  const { asked } = await planOf(
    running(),
    infrastructure({ region: 'xx-far-1', serviceEndpoints }),
    ...sets,
  );
  const scope = {
    account: { region: 'xx-far-1' },
    purpose: 'PURPOSE_PLAN',
    observeOnly: true,
    infrastructureJson: expect.stringContaining('ec2.invalid'),
  };
  expect(asked).toMatchObject([{ scope, items: { length: 1 } }]);
});

const ON_AWS = { aws: { region: REGION, zones: [`${REGION}a`] } };
const ON_AZURE = { azure: { location: 'eastus2' } };
const inSubnet = (name) =>
  awsProviderSpec({ subnet: { filters: [{ name: 'tag:Name', values: [`${CLUSTER_ID}-${name}`] }] } });
const inVnet = (subnet) =>
  azureProviderSpec({
    resourceGroup: 'test-rg',
    networkResourceGroup: 'test-rg',
    subnet,
    securityGroup: 'test-nsg',
  });

it.each([
  [ON_AWS, inSubnet(`private-${REGION}a`), ['subnet', 'security groups']],
  [ON_AWS, inSubnet(`private-${REGION}b`), ['security groups']],
  [ON_AZURE, inVnet('test-worker-subnet'), ['subnet', 'security groups', 'resource group']],
  [ON_AZURE, inVnet('test-wroker-subnet'), ['security groups', 'resource group']],
])('spares a look-up only what a Network of the input will make', async (cloud, providerSpec, skipped) => {
  const { asked } = await planOf(running(), machineSet('pool', { providerSpec }), network(CLUSTER_ID, cloud));
  expect(asked.flatMap(({ items }) => items.filter(({ blueprint }) => blueprint))).toMatchObject([
    { skipped },
  ]);
});

it('notes the budgets that would hold what it shows, also one of the same input', async () => {
  const story = running(5);
  const notesOf = async (...objects) => (await planOf(story, ...objects)).responses.map(({ notes }) => notes);
  const rolled = machineSet('pool', { replicas: 5, providerSpec: LARGER, annotations: ROLLING });
  expect(await notesOf(budget('slow', [{ maxDisrupted: 2 }]), rolled)).toEqual([
    ['it selects 5 Machines'],
    ['3 removals for Rollout would wait: MachineDisruptionBudget slow allows 2 at a time'],
  ]);
  const smaller = machineSet('pool', { replicas: 3 });
  story.apply(budget('slow', [{ maxDisrupted: 0 }, { maxDisrupted: 2, reasons: ['ScaleDown'] }]));
  expect(await notesOf(smaller)).toEqual([[]]);
  story.apply(budget('slow', [{ maxDisrupted: 0, reasons: ['ScaleDown'] }]));
  expect(await notesOf(smaller)).toEqual([
    ['2 removals for ScaleDown would wait: MachineDisruptionBudget slow allows none'],
  ]);
});

describe('a change to the template that starts no rollout', () => {
  const notesOf = async (story, manifest) => (await planOf(story, manifest)).responses[0].notes.join('\n');
  const pool = (options) => machineSet('pool', { replicas: 2, annotations: ROLLING, ...options });
  const taints = [{ key: 'a', effect: 'NoSchedule' }];

  it.each([
    ['labels', { labels: { team: 'a' } }],
    ['Node labels', { machineSpec: { metadata: { labels: { team: 'a' } } } }],
    ['taints', { machineSpec: { taints } }],
    [
      'lifecycle hooks',
      { machineSpec: { lifecycleHooks: { preDrain: [{ name: 'Backup', owner: 'tests' }] } } },
    ],
    ['tags', { providerSpec: awsProviderSpec({ tags: [{ name: 'a', value: 'b' }] }) }],
  ])('is said not to reach existing Machines: %s', async (field, options) => {
    expect(await notesOf(running(2), pool(options))).toContain(
      `template's ${field} does not reach 2 existing Machines`,
    );
    expect(await notesOf(running(0), pool(options))).toBe('');
  });

  it('needs no note where the Machines are replaced anyway', async () => {
    expect(await notesOf(running(2), pool({ providerSpec: LARGER, machineSpec: { taints } }))).toBe('');
  });
});

it.each([
  [[], 'it has no effect while there is no ClusterAutoscaler'],
  [
    [clusterAutoscaler({})],
    'the autoscaler may create Machines, which no plan counts, to keep room for 4 pods',
  ],
])('says what a Headroom may do: %#', async (others, note) => {
  const { responses } = await planOf(running(), headroom('spare', 4, { cpu: 1 }), ...others);
  expect(responses[0].notes).toEqual([note]);
});
