// Backups taken at each point on the way to a VM, and restored after the VM was made.
import { beforeEach, describe, expect, it } from 'vitest';
import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { machine } from '../../../test/support/manifests.js';
import { withheldWork } from '../kinds.js';
import { policy, Story } from '../shell/story.fixture.js';
import { straysIn } from '../strays/decide.js';
import { settleLaunch, settleMachine } from './rematch.js';
import { ACCOUNT, confirm, listOf, restore, sighting } from './restore.fixture.js';
import { reviewRestore } from './review.js';

let story: Story;
let a, b;

beforeEach(() => {
  story = new Story();
  [a, b] = [story.apply(machine('a')), story.apply(machine('b'))];
});

function review(sightings, { waitMs = policy.pendingRequeue, failures = [] } = {}) {
  const restored = restore(story);
  story.now += waitMs;
  const seen = listOf(sightings);
  const reads = [{ account: ACCOUNT, seen, strays: straysIn(seen, ACCOUNT, [], story.world) }];
  return reviewRestore(
    restored,
    { reads, failures, vmless: [], withheld: withheldWork(story.world) },
    story.world,
  );
}

/** Gives what each Machine comes to: its instance, a new launch, or the launch that it waits on. */
function confirmed(sightings) {
  const { matches, obstacles } = review(sightings);
  expect(obstacles).toEqual([]);
  if (story.launch) story.commit(launchRef('L'), settleLaunch(story.launch, matches));
  for (const ref of [a, b]) {
    const match = matches.find((each) => each.machine.ref.uid === ref.uid && !each.ofOwnLaunch);
    story.commit(ref, settleMachine(story.machine(ref), match, story.world));
  }
  confirm(story);
  return [a, b].map((ref) => {
    const { effects } = story.settle(ref);
    const { vm, claim } = story.machine(ref) ?? {};
    return vm?.instance.id ?? claim ?? effects?.[0] ?? 'gone';
  });
}

const since = (id, rest = {}) => sighting(id, { launchId: 'since', ...rest });
const claimBoth = () => {
  for (const ref of [a, b]) story.commit(ref, [event('launchClaimed', { launchId: 'L' })]);
};

it('gives a Machine the VM that bears its name, and launches the other', () => {
  expect(confirmed([since('i-1', { name: 'b' }), since('i-2', { name: 'c' })])).toEqual(['launch', 'i-1']);
});

it('ends the failure to clear an earlier VM of a Machine that takes one', () => {
  story.commit(a, [event('stepFailed', { step: Step.TERMINATE, retryAt: story.now })]);
  confirmed([since('i-1', { name: 'a' })]);
  expect(story.machine(a).failures).toEqual({});
});

it('ends a failed termination whose deletion the log has lost', () => {
  story.provision(a, 'i-1');
  story.commit(a, [event('stepFailed', { step: Step.TERMINATE, retryAt: story.now })]);
  expect(story.settle(a).effects ?? []).not.toContain('terminate');
  expect(story.machine(a).failures).toEqual({});
});

it("goes by the Machine's uid where the VM has it, whatever the VM's name", () => {
  const vms = [
    since('i-1', { name: 'a', machineUid: 'other' }),
    since('i-2', { name: 'b-3fa1c', machineUid: b.uid }),
  ];
  expect(confirmed(vms)).toEqual(['launch', 'i-2']);
});

it('takes no VM that Drover did not launch, or that is ending', () => {
  const vms = [
    since('i-1', { name: 'a', launchId: '' }),
    since('i-2', { name: 'b', lifecycle: Lifecycle.GONE }),
  ];
  expect(confirmed(vms)).toEqual(['launch', 'launch']);
});

it('gives no VM to a Machine that is being deleted', () => {
  story.delete(a);
  expect(confirmed([since('i-1', { name: 'a' })])).toEqual(['gone', 'launch']);
});

it('shares out the unnamed VMs of a claim, after the named ones', () => {
  claimBoth();
  expect(confirmed([sighting('i-1', { name: 'b' }), sighting('i-2')])).toEqual(['i-2', 'i-1']);
});

it('never seals a claim from before the restore', () => {
  claimBoth();
  expect(confirmed([sighting('i-1')])).toEqual(['i-1', 'launch']);
});

it('fills an open launch by its own order', () => {
  story.seal([b, a]);
  expect(confirmed([sighting('i-1'), sighting('i-2', { launchIndex: 1 })])).toEqual(['i-2', 'i-1']);
});

it('keeps an open launch, and so its token, where no VM of it shows', () => {
  story.seal([a, b]);
  expect(confirmed([])).toEqual(['L', 'L']);
  expect(story.launch.closed).toBeUndefined();
});

it('closes an open launch whose member got its VM from a later one', () => {
  story.seal([a, b]);
  expect(confirmed([sighting('i-1'), since('i-2', { name: 'b' })])).toEqual(['i-1', 'i-2']);
  expect(story.launch.closed).toBeDefined();
});

it('shows the differences, and no launch for a Machine whose VM was found', () => {
  const { differences, pending } = review([since('i-1', { name: 'a' }), since('i-2', { name: 'c' })]);
  const lines = (findings) => findings.map(({ type, name }) => `${type} ${name}`);
  expect(lines(differences)).toEqual(['stray i-2', 'vm-found a']);
  expect(lines(pending)).toEqual(['launch b']);
});

it.each([
  ["an unnamed VM may be a waiting Machine's", [since('i-1')], {}, /unnamed instances i-1 .* Machines a, b/],
  ['a VM may not show yet', [], { waitMs: 5000 }, /wait 15 s/],
  [
    'an account in use cannot be read',
    [],
    { failures: [{ listing: { inUse: true }, message: 'no' }] },
    /^no$/,
  ],
])('cannot be confirmed while %s', (_, sightings, options, obstacle) => {
  expect(review(sightings, options).obstacles).toEqual([expect.stringMatching(obstacle)]);
});

describe('when damage has taken the claims of a sealed launch', () => {
  const vms = [sighting('i-1'), sighting('i-2', { launchIndex: 1 })];
  beforeEach(() => {
    story.seal([a, b]);
    for (const ref of [a, b]) story.commit(ref, [event('claimReleased', { launchId: 'L' })]);
  });
  const fill = () =>
    story.commit(launchRef('L'), [event('slotsFilled', { instances: vms.map(({ instance }) => instance) })]);

  it('has its members wait for that launch, and starts no other', () => {
    expect(confirmed(vms)).toEqual(['L', 'L']);
  });

  it('gives them the instances on its record', () => {
    fill();
    expect(confirmed(vms)).toEqual(['i-1', 'i-2']);
  });

  it('reports an instance as a stray if its member has taken another', () => {
    fill();
    story.provision(a, 'i-3');
    story.commit(b, [event('launchClaimed', { launchId: 'L' })]);
    expect(straysIn(listOf(vms), ACCOUNT, [], story.world).map(({ id }) => id)).toEqual(['i-1']);
  });
});
