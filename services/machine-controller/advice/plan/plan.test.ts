import { expect, it } from 'vitest';
import { ApplyOutcome } from '../../../../libs/gen/drover/v1/controller.js';
import { MODE } from '../../../../libs/model/oversight.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  CLUSTER_ID,
  infrastructure,
  machine,
  machineSet,
  REGION,
  SET_LABEL,
} from '../../../../test/support/manifests.js';
import { network } from '../../../../test/support/networks.js';
import { Cloud } from '../../core/cloud.js';
import { SetStory } from '../../machine-set/story.fixture.js';
import { planned } from '../../network/network.fixture.js';
import { onStart } from '../../oversight/mode.js';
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
      return { result: { $case: 'checked', value: { lists: request.items.map(() => ({ checks: [] })) } } };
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

it('warns of a set outside the input that would remove a Machine to make room', async () => {
  const { responses } = await planOf(running(1), machine('guest', { labels: { [SET_LABEL]: 'pool' } }));
  expect(responses[1]).toMatchObject({
    object: { name: 'pool' },
    machines: { adopt: ['guest'], remove: ['guest'] },
  });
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
  expect(asked.flatMap(({ items }) => items)).toMatchObject([{ skipped }]);
});
