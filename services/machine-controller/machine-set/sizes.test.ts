import { describe, expect, it } from 'vitest';
import { Addition } from '../../../libs/gen/drover/v1/scaling.js';
import { event } from '../../../libs/model/common/events.js';
import { allowedSizesOf } from '../../../libs/model/queries/allowed-sizes.js';
import { catalogCommit, sold } from '../../../libs/model/queries/prices.fixture.js';
import { accountOfSet } from '../../../libs/model/queries/prices.js';
import { bounds, clusterAutoscaler } from '../../../test/support/autoscaling.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  healthCheck,
  machine,
  machineSet,
} from '../../../test/support/manifests.js';
import { DryRun } from '../advice/plan/dry-run.js';
import { decideResize } from '../commands/resize.js';
import { blueprintKey } from '../shell/blueprint.js';
import { SetStory } from './story.fixture.js';

const TYPES = 'drover.dev/instance-types';
const ROLLING = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
const SOLD = {
  'm.2': sold(2, 8, 0.1),
  'm.8': sold(8, 32, 0.4),
  'm.16': sold(16, 64, 0.8),
  'n.8': sold(8, 32, 0.45),
  'n.32': sold(32, 128, 1.8),
};

const pool = (annotations = {}, spec = {}) =>
  machineSet('pool', {
    replicas: undefined,
    annotations: { ...bounds(0, 20), [TYPES]: 'm.*', ...annotations },
    providerSpec: awsProviderSpec({ instanceType: 'm.2', ...spec }),
  });
const typeOf = ({ spec }) => spec.providerSpec.value.instanceType;
const sizes = (story) => story.members.map(typeOf).sort();
const ofType = (story, type) => story.members.find((each) => typeOf(each) === type);

function order(story, types) {
  const { generation, spec } = story.set;
  const additions = types.map((instanceType) => Addition.create({ instanceType }));
  const asked = { generation, from: spec.replicas, to: spec.replicas + types.length, victims: [], additions };
  const { events, refusal } = decideResize(story.set, asked, story.fleet);
  story.commit(story.set.ref, events);
  return refusal;
}

/** One Machine of the template's size, and two of chosen ones. */
function mixed(annotations = {}) {
  const story = new SetStory();
  story.apply(pool(annotations));
  story.commit(...catalogCommit(accountOfSet(story.set), SOLD));
  story.converge();
  order(story, ['m.16', 'm.8']);
  story.converge();
  return story;
}
const MIXED = ['m.16', 'm.2', 'm.8'];

describe('a chosen size', () => {
  it('starts no rollout, even once the patterns or the template name other sizes', () => {
    const story = mixed(ROLLING);
    const chosen = ['m.16', 'm.8'].map((type) => ofType(story, type));
    expect([sizes(story), story.set.rolledOutAt, story.status.updatedReplicas ?? 3]).toEqual([
      MIXED,
      undefined,
      3,
    ]);
    story.apply(pool({ ...ROLLING, [TYPES]: 'n.*' }, { instanceType: 'n.8' }));
    story.converge();
    expect(sizes(story)).toEqual(['m.16', 'm.8', 'n.8']);
    expect(story.members).toEqual(expect.arrayContaining(chosen));
  });

  it('gives Machines of one size one request to the cloud', () => {
    const story = mixed();
    order(story, ['m.8', 'm.16', 'm.8']);
    story.settleSets();
    expect(new Set(story.unlaunched.map(blueprintKey)).size).toBe(2);
  });

  it("is refused unless the patterns allow it, and a user's scale gets the template's", () => {
    const story = mixed();
    expect(order(story, ['n.8'])).toMatch(/do not include n\.8/);
    story.scale(4);
    story.converge();
    expect(sizes(story)).toEqual(['m.16', 'm.2', 'm.2', 'm.8']);
  });

  it('is forgotten with a scale-down, whether or not its Machine was made', () => {
    const story = mixed();
    order(story, ['m.16']);
    story.scale(0);
    story.converge();
    story.scale(2);
    story.converge();
    expect([sizes(story), story.set.sizes, story.set.ordered]).toEqual([['m.2', 'm.2'], {}, []]);
  });

  it('leaves with a Machine that is handed back, and no later Machine inherits it', () => {
    const story = mixed();
    const large = ofType(story, 'm.16');
    const set = { 'drover.dev/release': 'true' };
    story.commit(large.ref, [event('annotationsChanged', { set, removed: [] })]);
    const { providerID } = story.served(large.ref).spec;
    story.userDeletes(large);
    story.settleAll();
    expect([story.fleet.wasReleased(providerID), sizes(story)]).toEqual([true, ['m.2', 'm.8']]);
    story.scale(3);
    story.converge();
    expect(sizes(story)).toEqual(['m.2', 'm.2', 'm.8']);
  });

  it('survives an export, and is passed on by the set that takes it over', () => {
    const exported = mixed(ROLLING).export();
    const story = new SetStory();
    for (const each of exported) story.write(each);
    story.settleAll();
    expect([sizes(story), story.set.rollout]).toEqual([MIXED, undefined]);
    story.userDeletes(ofType(story, 'm.16'));
    story.settleSets();
    expect(sizes(story)).toEqual(MIXED);
  });
});

describe('a replacement', () => {
  it('has the size of the Machine that was deleted, even if that has gone before the set looks', () => {
    const story = mixed();
    for (const each of story.members) story.userDeletes(each);
    for (const each of story.deleting) story.finishDeletion(each);
    expect(new DryRun(story.world, () => 'seed').letAct(story.set.ref).create).toBe(3);
    story.converge();
    expect(sizes(story)).toEqual(MIXED);
  });

  it("for a health check has the unhealthy Machine's size", () => {
    const story = mixed();
    story.apply(healthCheck('check'));
    const sick = ofType(story, 'm.16');
    story.setReady(sick, false);
    story.now += 60_000;
    story.settleSets();
    expect(story.unlaunched.map(typeOf)).toEqual(['m.16']);
    story.converge();
    expect([sizes(story), story.fleet.machine(sick.ref)]).toEqual([MIXED, undefined]);
  });

  it('for age has its size too', () => {
    const story = mixed({ 'drover.dev/max-age': '100h' });
    const old = story.members.map(({ ref }) => ref.uid);
    story.now += 106 * 3_600_000;
    story.converge();
    expect([sizes(story), story.members.filter(({ ref }) => old.includes(ref.uid))]).toEqual([MIXED, []]);
  });

  it.each([
    ['1', '0'],
    ['3', '0'],
    ['0', '1'],
  ])('in a rollout with a surge of %s and %s unavailable keeps every size', (surge, unavailable) => {
    const annotations = {
      ...ROLLING,
      'drover.dev/rollout-max-surge': surge,
      'drover.dev/rollout-max-unavailable': unavailable,
    };
    const story = mixed(annotations);
    story.apply(pool(annotations, { keyName: 'new' }));
    for (story.settleSets(); story.unlaunched.length + story.deleting.length > 0; story.settleSets()) {
      // The smallest is ready first, and must not let a larger one go.
      const [next] = story.unlaunched.sort((a, b) => SOLD[typeOf(a)].vcpus - SOLD[typeOf(b)].vcpus);
      if (next) story.run(next.ref);
      story.settleSets();
      const serving = new Set(story.members.filter(({ node }) => node?.ready).map(typeOf));
      expect(serving.size).toBeGreaterThanOrEqual(3 - Number(unavailable));
      for (const each of story.deleting) story.finishDeletion(each);
    }
    expect([sizes(story), story.members.map(({ spec }) => spec.providerSpec.value.keyName)]).toEqual([
      MIXED,
      Array(3).fill('new'),
    ]);
  });

  it.each([
    ['n.*', 'n.8'],
    ['n.32,m.16', 'm.16'],
    ['m.2', 'm.2'],
  ])('of an m.8, once the patterns are %s, is an %s', (patterns, type) => {
    const story = mixed();
    story.apply(pool({ [TYPES]: patterns }));
    story.userDeletes(ofType(story, 'm.8'));
    story.settleSets();
    expect(story.unlaunched.map(typeOf)).toEqual([type]);
  });

  it("has the template's size once the set has no patterns", () => {
    const story = mixed();
    story.commit(story.set.ref, [event('annotationsChanged', { set: {}, removed: [TYPES] })]);
    story.userDeletes(ofType(story, 'm.8'));
    story.settleSets();
    expect(story.unlaunched.map(typeOf)).toEqual(['m.2']);
  });
});

describe('the annotation', () => {
  it.each([
    ['m.8', ['m.8']],
    [' M.8 , N.8, ', ['m.8', 'n.8']],
    ['m.1?\nn.3*\n', ['m.16', 'n.32']],
    [`${'*'.repeat(60)}2`, ['m.2', 'n.32']],
  ])('%j allows %j', (text, types) => {
    const story = mixed();
    expect(story.write(pool({ [TYPES]: text }))).toMatchObject({
      errors: '',
      warnings: expect.not.stringContaining(TYPES),
    });
    expect(allowedSizesOf(story.set, story.fleet).suitable.map(({ instanceType }) => instanceType)).toEqual(
      types,
    );
  });

  it.each([
    [pool({ [TYPES]: ' , ' }), /must name at least one/],
    [pool({ [TYPES]: '(m|n).*' }), /cannot have "\(" in "\(m\|n\)\.\*"/],
    [pool({ [TYPES]: '["m.*"]' }), /cannot have "\["/],
    [pool({ [TYPES]: 'm.*;n.*' }), /cannot have ";"/],
    [pool({ [TYPES]: 'm'.repeat(65) }), /more than 64 characters/],
    [pool({ 'drover.dev/instance-type': 'm.*' }), /did you mean drover.dev\/instance-types/],
    [pool({ 'drover.dev/optimize-cost': 'true' }), /belongs on the ClusterAutoscaler/],
    [machine('one', { annotations: { [TYPES]: 'm.*' } }), /belongs on a MachineSet/],
    [
      {
        ...clusterAutoscaler(),
        metadata: { name: 'default', annotations: { 'drover.dev/optimize-cost': 'yes' } },
      },
      /must be "true" or "false"/,
    ],
    [
      {
        ...clusterAutoscaler(),
        metadata: { name: 'default', annotations: { 'drover.dev/optimise-cost': 'true' } },
      },
      /did you mean/,
    ],
  ])('is refused, case %#', (manifest, error) => {
    expect(new SetStory().write(manifest).errors).toMatch(error);
  });

  it.each([
    ['m.*,x.*', /has "x\.\*", which no instance type sold on-demand in \S+ matches$/],
    ['n', /did you mean "n\.\*"\?\n.*allows no size/],
  ])('%j gets a warning', (text, warning) => {
    expect(mixed().write(pool({ [TYPES]: text }))).toMatchObject({
      errors: '',
      warnings: expect.stringMatching(warning),
    });
  });
});

describe('a size does not suit', () => {
  const aws = (spec) => awsProviderSpec({ instanceType: 'own', ...spec });
  const azure = (spec) =>
    azureProviderSpec({
      vmSize: 'own',
      image: { publisher: 'a', offer: 'b', sku: 'c', version: '1.0.0' },
      ...spec,
    });
  const ALL =
    'accelerated-networking bios cluster-placement confidential efa encrypted-disks encryption-at-host ephemeral-os-disk local-disks on-demand premium-disks spot trusted-launch uefi ultra-disks'.split(
      ' ',
    );
  const without = (feature) => ({ features: ALL.filter((each) => each !== feature) });
  const also = (feature) => ({ features: [...ALL, feature] });
  const ephemeral = {
    osDisk: {
      osType: 'Linux',
      diskSizeGB: 128,
      cachingType: 'ReadOnly',
      diskSettings: { ephemeralStorageLocation: 'Local' },
    },
  };
  const trusted = {
    securityProfile: {
      settings: { securityType: 'TrustedLaunch', trustedLaunch: { uefiSettings: { secureBoot: 'Enabled' } } },
    },
  };
  const dataDisks = [0, 1].map((lun) => ({
    nameSuffix: `d${lun}`,
    diskSizeGB: 8,
    lun,
    deletionPolicy: 'Delete',
  }));

  function sifted(providerSpec, odd, patterns = '*') {
    const story = new SetStory();
    story.apply(machineSet('pool', { providerSpec, annotations: { [TYPES]: patterns } }));
    const usual = (rest) => sold(4, 16, 0.2, { features: ALL, spot: 0.05, ...rest });
    story.commit(...catalogCommit(accountOfSet(story.set), { own: usual(), peer: usual(), odd: usual(odd) }));
    const { suitable, unsuitable } = allowedSizesOf(story.set, story.fleet);
    return [suitable.map(({ instanceType }) => instanceType), unsuitable[0]?.reason ?? 'not sold'];
  }

  it.each([
    ['it is arm64', aws(), { architecture: 'arm64' }],
    ['BIOS', aws(), without('bios')],
    ['NVMe', azure(), also('needs-nvme')],
    ['bare metal', aws(), also('metal')],
    ['burstable', aws(), also('burstable')],
    ['EFA', aws({ networkInterfaceType: 'EFA' }), without('efa')],
    ['encrypted disks', aws({ blockDevices: [{ ebs: { encrypted: true } }] }), without('encrypted-disks')],
    ['placement group', aws({ placementGroupName: 'near' }), without('cluster-placement')],
    [
      'confidential',
      aws({ cpuOptions: { confidentialCompute: 'AMDEncryptedVirtualizationNestedPaging' } }),
      without('confidential'),
    ],
    ['maxPrice', aws({ spotMarketOptions: { maxPrice: '0.06' } }), { spot: 0.07 }],
    ['not sold', aws({ spotMarketOptions: {} }), without('spot')],
    ['not sold', azure(), { zones: [] }],
    ['premium storage', azure(), without('premium-disks')],
    ['no ephemeral OS disk', azure(ephemeral), without('ephemeral-os-disk')],
    ['too small for the ephemeral', azure(ephemeral), { ephemeralDiskGib: 100 }],
    ['accelerated networking', azure({ acceleratedNetworking: true }), without('accelerated-networking')],
    ['trusted launch', azure(trusted), without('trusted-launch')],
    ['generation 2', azureProviderSpec({ vmSize: 'own' }), without('uefi')],
    [
      'encryption at host',
      azure({ securityProfile: { encryptionAtHost: true } }),
      without('encryption-at-host'),
    ],
    ['Ultra Disks', azure({ ultraSSDCapability: 'Enabled' }), without('ultra-disks')],
    ['too few data disks', azure({ dataDisks }), { maxDataDisks: 1 }],
  ])('%s', (reason, providerSpec, odd) => {
    expect(sifted(providerSpec, odd)).toEqual([['own', 'peer'], expect.stringContaining(reason)]);
  });

  it('a capacity reservation, but a named burstable size and a generation 2 size for such an image do', () => {
    expect(sifted(aws({ capacityReservationId: `cr-${'0'.repeat(17)}` }), {})[0]).toEqual(['own']);
    expect(sifted(aws(), also('burstable'), 'od*')[0]).toEqual(['odd']);
    expect(sifted(azureProviderSpec({ vmSize: 'own' }), without('bios'), 'odd')[0]).toEqual(['odd']);
  });
});
