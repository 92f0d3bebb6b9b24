import { describe, expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { imageKeyOf, imagesInUse } from '../../../libs/model/queries/images.js';
import { awsProviderSpec, azureProviderSpec, machineSet } from '../../../test/support/manifests.js';
import { onImages } from '../machine-set/images.js';
import { cloudError } from '../shell/story.fixture.js';
import { GuardStory, namesOf, ROLLING } from './guards.fixture.js';

const [MINUTE, DAY] = [60_000, 86_400_000];
const FOLLOW = { 'drover.dev/follow-image': 'true' };
const PAUSED = { 'drover.dev/rollout-paused': 'true' };
const byName = (pattern) => awsProviderSpec({ ami: { filters: [{ name: 'name', values: [pattern] }] } });
const image = (version) => ({ id: `ami-${version}`, name: `node-v${version}`, rank: [version] });

/** A set whose Machines run version 1. `newest` is what a look-up finds, and `launches` what a launch gets. */
class DriftStory extends GuardStory {
  constructor(annotations, { replicas = 3, providerSpec = byName('node-v*'), runs = 1 } = {}) {
    super(0, { annotations, providerSpec });
    Object.assign(this, { launched: 0, lookUps: 0 });
    this.publish(runs);
    this.scale(replicas);
    this.pass(MINUTE);
    this.launched = 0;
  }

  publish(version) {
    [this.newest, this.launches] = [version, version];
  }

  run(ref) {
    super.run(ref);
    this.launched++;
    const imageId = this.launches ? image(this.launches).id : undefined;
    this.commit(ref, [
      event('instanceObserved', { instance: { ...this.machine(ref).vm.instance, imageId } }),
    ]);
  }

  lookUpIfDue() {
    if (!this.decide().effects.some(({ type }) => type === 'images')) return;
    this.lookUps++;
    const running = imagesInUse(this.set, this.fleet).map(({ id }) => image(Number(id.slice(4))));
    const result = this.error
      ? { $case: 'error', value: this.error }
      : { $case: 'images', value: { newest: image(this.newest), running } };
    this.commit(this.set.ref, onImages(this.set, imageKeyOf(this.set), result, this.world));
  }

  /** Each step of time is ten minutes at most. */
  pass(ms, atEachStep = () => {}) {
    for (let left = ms; left > 0; left -= 10 * MINUTE) {
      this.now += Math.min(left, 10 * MINUTE);
      atEachStep();
      for (let before = -1; before !== this.fleet.position; ) {
        before = this.fleet.position;
        this.lookUpIfDue();
        this.joinAll();
        for (const each of this.deleting) this.finishDeletion(each);
        expect(this.launched).toBeLessThan(100);
      }
    }
  }

  get images() {
    return this.members.map(({ ref }) => this.served(ref).status.providerStatus.imageId);
  }
}

const following = (options?) => new DriftStory({ ...ROLLING, ...FOLLOW }, options);

describe('a newer image', () => {
  it('shows on a set that has opted in to rollouts, and replaces nothing', async () => {
    const story = new DriftStory(ROLLING);
    expect(story.condition('ImageUpToDate').status).toBe('True');
    story.publish(2);
    story.pass(10 * MINUTE);
    expect(story.condition('ImageUpToDate')).toMatchObject({ status: 'False', reason: 'NewerImage' });
    expect(await story.told(story.set.ref)).toMatch(
      /is healthy.*node-v2 \(ami-2\) is newer than that of 3 Machines/s,
    );
    expect([story.launched, story.images]).toEqual([0, ['ami-1', 'ami-1', 'ami-1']]);
  });

  it.each([
    ['has not opted in', FOLLOW, {}],
    ['names its image by id', { ...ROLLING, ...FOLLOW }, { providerSpec: awsProviderSpec() }],
    ['has no Machine', ROLLING, { replicas: 0 }],
  ])('is not looked for by a set that %s', (_, annotations, options) => {
    const story = new DriftStory(annotations, options);
    story.pass(60 * MINUTE);
    expect([story.lookUps, story.condition('ImageUpToDate')]).toEqual([0, undefined]);
  });

  it('is looked for once in ten resyncs, and after a failure not before its delay', () => {
    const story = following();
    expect(story.lookUps).toBe(1);
    story.pass(story.world.policy.resync * 10 - 1);
    expect(story.lookUps).toBe(1);
    story.error = { ...cloudError('THROTTLED'), retryAfterMs: 5 * MINUTE };
    story.pass(1);
    expect(story.condition('ImageUpToDate')).toMatchObject({
      status: 'Unknown',
      reason: 'ImageLookupFailed',
    });
    story.error = undefined;
    story.scale(4);
    story.publish(2);
    story.pass(5 * MINUTE - 1);
    expect([story.lookUps, story.launched]).toEqual([2, 1]);
    story.pass(1);
    expect(story.images).toEqual(Array(4).fill('ami-2'));
  });
});

describe('a set that follows its image', () => {
  it('replaces each Machine once, successor first', async () => {
    const story = following();
    story.publish(2);
    story.now += 10 * MINUTE;
    story.lookUpIfDue();
    story.joinAll();
    // The successor is ready, but its image has yet to be ranked.
    expect([story.members.length, story.deleting]).toEqual([4, []]);
    story.lookUpIfDue();
    story.settleSets();
    expect(story.deleting.map(({ removalReason }) => removalReason)).toEqual(['REMOVAL_REASON_DRIFT']);
    expect(await story.told(story.deleting[0].ref)).toContain('follows the newer image node-v2');
    story.pass(DAY);
    expect([story.launched, story.images]).toEqual([3, ['ami-2', 'ami-2', 'ami-2']]);
    expect(story.condition('ImageUpToDate').status).toBe('True');
  });

  it.each([
    ['the same image', 2],
    ['an older image', 1],
    ['an image that has been withdrawn', 4],
    ['an unknown image', 0],
  ])('keeps its Machines and slows down if a successor runs %s', (_, launches) => {
    const story = following({ runs: 2, replicas: 8 });
    const originals = namesOf(story.members);
    Object.assign(story, { newest: 3, launches });
    story.pass(DAY);
    expect(namesOf(story.members)).toEqual(expect.arrayContaining(originals));
    expect(story.launched).toBeGreaterThan(1);
    expect(story.launched).toBeLessThanOrEqual(8);
    expect(story.condition('ImageUpToDate').message).toContain('was given up');
    story.publish(3);
    story.pass(DAY);
    expect(story.images).toEqual(Array(8).fill('ami-3'));
  });

  it('never goes back when its image is withdrawn', () => {
    const story = following({ runs: 2 });
    story.publish(1);
    story.pass(DAY);
    expect([story.launched, story.images]).toEqual([0, ['ami-2', 'ami-2', 'ami-2']]);
  });

  it('replaces each Machine once though the look-up flaps', () => {
    const story = following();
    story.pass(DAY, () => story.publish(3 - story.newest));
    expect([story.launched, story.images]).toEqual([3, ['ami-2', 'ami-2', 'ami-2']]);
  });

  it('leaves a Machine alone whose image is unknown', () => {
    const story = following({ runs: 0 });
    const originals = namesOf(story.members);
    story.publish(2);
    story.scale(4);
    story.pass(DAY);
    expect(story.launched).toBe(1);
    expect(namesOf(story.members)).toEqual(expect.arrayContaining(originals));
  });

  it('waits while it is paused, and gives up a replacement that has begun', () => {
    const story = following();
    const originals = namesOf(story.members);
    story.publish(2);
    story.now += 10 * MINUTE;
    story.lookUpIfDue();
    story.settleSets();
    expect(story.unlaunched).toHaveLength(1);
    story.annotate(story.set, PAUSED);
    story.pass(DAY);
    expect(namesOf(story.members)).toEqual(originals);
    expect(story.condition('ImageUpToDate').message).toContain('paused');
    story.annotate(story.set, {}, Object.keys(PAUSED));
    story.pass(MINUTE);
    expect(story.images).toEqual(['ami-2', 'ami-2', 'ami-2']);
  });
});

describe('the annotation', () => {
  const write = (annotations, providerSpec) =>
    new GuardStory(0).write(machineSet('other', { annotations, providerSpec }));
  const GALLERY = '/resourceGroups/g/providers/Microsoft.Compute/galleries/ours/images/node';
  const azure = (given) => azureProviderSpec({ image: given });

  it.each([
    [false, byName('node-v*')],
    [false, azure({ publisher: 'a', offer: 'b', sku: 'c', version: 'Latest' })],
    [false, azure({ resourceID: GALLERY })],
    [false, azure({ resourceID: `${GALLERY}/versions/latest` })],
    [true, azure({ resourceID: `${GALLERY}/versions/1.0.0` })],
    [true, azureProviderSpec()],
    [true, awsProviderSpec()],
  ])('warns of a fixed image (%s, %#)', (fixed, providerSpec) => {
    const { warnings, errors } = write({ ...ROLLING, ...FOLLOW }, providerSpec);
    expect([warnings.includes('one fixed image'), errors]).toEqual([fixed, '']);
  });

  it('warns without a strategy, and refuses other values and bad templates', () => {
    expect(write(FOLLOW, byName('a')).warnings).toContain(
      'has no effect without drover.dev/rollout-strategy',
    );
    expect(write({ 'drover.dev/follow-image': 'yes' }, byName('a')).errors).toContain('"true" or "false"');
    expect(write(FOLLOW, { kind: 'Other' }).errors).toContain('kind');
  });
});
