import { expect, test, vi } from 'vitest';
import { Step } from '../../libs/gen/drover/v1/log.js';
import { ListedOfferings, OfferingPart } from '../../libs/gen/drover/v1/offerings.js';
import { event } from '../../libs/model/common/events.js';
import { accountOf } from '../../libs/model/machine/account.js';
import { catalogCommit, offeringsFrom, sold } from '../../libs/model/queries/prices.fixture.js';
import { accountOfSet } from '../../libs/model/queries/prices.js';
import { launchPoints } from '../../services/machine-controller/advice/explain/machine-launch.js';
import { probeOfferings } from '../../services/machine-controller/catalog/probe.js';
import { withZoneChecks } from '../../services/machine-controller/checks/offerings.js';
import { cloudError, policy, Story } from '../../services/machine-controller/shell/story.fixture.js';
import { awsProviderSpec, machine, machineSet, REGION } from '../support/manifests.js';

const TYPES = { 'm6i.large': sold(2, 8, 0.1), 'c6i.large': sold(2, 4, 0.08, { zones: ['us-east-2b'] }) };
const LACKING = 'c6i.large is not offered to this account in us-east-2a, only in us-east-2b';

const inZone = (zone: string) =>
  awsProviderSpec({ instanceType: 'c6i.large', placement: { region: REGION, availabilityZone: zone } });
const inSubnet = (id: string, instanceType = 'c6i.large') =>
  awsProviderSpec({ instanceType, placement: { region: REGION }, subnet: { id } });

function withSet(providerSpec) {
  const story = new Story();
  const object = story.apply(machineSet('web', { providerSpec }));
  const account = accountOfSet(story.fleet.machineSet(object));
  story.commit(...catalogCommit(account, TYPES));
  const faults = (fleet = story.fleet) =>
    JSON.stringify(
      withZoneChecks({ account, checks: [], objects: [{ object, checks: [] }] }, fleet).objects[0].checks,
    );
  return { story, object, account, faults };
}

test('the doctor fails a size that the zone of its set lacks', () => {
  expect(withSet(inZone('us-east-2a')).faults()).toContain(LACKING);
  expect(withSet(inZone('us-east-2b')).faults()).toBe('[]');
});

test("a VM tells its subnet's zone, until the template names another subnet", () => {
  const { story, object, faults } = withSet(inSubnet('subnet-0a'));
  const member = machine('a', { providerSpec: inSubnet('subnet-0a', 'm6i.large') });
  const { kind, name, uid } = object;
  member.metadata.ownerReferences = [{ apiVersion: member.apiVersion, kind, name, uid, controller: true }];
  story.provision(story.apply(member));
  expect(faults()).toContain(LACKING);
  story.apply(machineSet('web', { providerSpec: inSubnet('subnet-0b') }));
  expect(faults()).toBe('[]');
});

test('the zones are read again before a size fails, since the list may be hours old', async () => {
  const probed = async (zone: string) => {
    const { story, account, faults } = withSet(inZone(zone));
    const { zones } = offeringsFrom(account, { ...TYPES, 'c6i.large': sold(2, 4) });
    const value = ListedOfferings.create({ offerings: { zones }, read: [OfferingPart.ZONES] });
    const cloud = { call: vi.fn(async () => ({ $case: 'listed', value })) };
    const store = { world: () => ({ ...story.world, policy: { ...policy, priceRefresh: 1 } }) };
    const draft = story.fleet.copy(story.now);
    await probeOfferings(draft, { cloud, store }, (read) => !read);
    return [faults(draft), cloud.call.mock.calls.length];
  };
  expect([await probed('us-east-2a'), await probed('us-east-2b')]).toEqual([
    ['[]', 1],
    ['[]', 0],
  ]);
});

test.each([
  ['us-east-2a', true],
  ['us-east-2b', false],
])('explain tells a shortage in %s from a size that is not sold there', (zone, isLacking) => {
  const story = new Story();
  const ref = story.apply(machine('a', { providerSpec: inZone(zone) }));
  story.commit(...catalogCommit(accountOf(story.machine(ref)), TYPES));
  const error = cloudError('CAPACITY', 'Unsupported');
  story.commit(ref, [event('stepFailed', { step: Step.LAUNCH, error, retryAt: story.now + 1000 })]);
  const [{ advice }] = launchPoints(story.machine(ref), story.world);
  expect(advice.includes(LACKING)).toBe(isLacking);
});
