import { beforeEach, expect, it } from 'vitest';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { MODE } from '../../../libs/model/oversight/state.js';
import { machineView } from '../../../libs/views/machine.js';
import { awsProviderSpec, machine } from '../../../test/support/manifests.js';
import { onAttempt } from '../launch/decide.js';
import { onClear } from '../launch/leftovers.js';
import { classify } from '../launch/sweep.js';
import { onStart } from '../observe-only/mode.js';
import { cloudError, instance, policy, Story } from '../shell/story.fixture.js';

let story: Story;
let ref;

beforeEach(() => {
  story = new Story();
  ref = story.apply(machine('m'));
});

const vmOf = (id, lifecycle = 'STARTING', rest = {}) =>
  instance(`i-${id}`, lifecycle, { launchId: id, ...rest });
const clear = (id, $case, value = {}) =>
  story.commit(ref, onClear(story.machine(ref), id, { $case, value }, story.world));

function launch(id) {
  story.seal([ref], id, 'footprint');
  const sealed = story.fleet.launch(id);
  story.commit(
    sealed.ref,
    onAttempt(sealed, 1, { $case: 'launched', value: { instances: [vmOf(id)] } }, story.world),
  );
  story.settle(ref);
}
function fail(id, failure = cloudError('CAPACITY', 'NoRoom')) {
  story.commit(ref, [
    event('instanceObserved', { instance: vmOf(id, 'STOPPED', { faulted: true, failure }) }),
  ]);
  return story.settle(ref);
}

it('a failed creation shows as a refusal, and the next launch waits until all that it made is gone', () => {
  launch('a');
  expect(fail('a').effects).toEqual(['clear']);
  const { spec, status } = machineView(story.fleet, story.machine(ref));
  expect([spec.providerID, status.phase]).toEqual([undefined, 'Provisioning']);
  expect(status.conditions).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('NoRoom') }),
  );

  clear('a', 'unfinished', { memo: 'disks', atOnce: true });
  expect(story.machine(ref).discarded).toEqual({ launchId: 'a', memo: 'disks' });
  story.now += policy.retryMax;
  expect(story.settle(ref).effects).toEqual(['clear']);
  clear('a', 'cleared');
  expect(story.settle(ref).effects).toEqual(['launch']);
  launch('b');
  expect(story.fleet.launch('b').nameSalt).toBe('b');
});

it('the delay grows with each failed creation', () => {
  const delays = ['a', 'b', 'c'].map((id) => {
    launch(id);
    fail(id);
    clear(id, 'cleared');
    const delay = story.settle(ref).wakeAt - story.now;
    story.now += delay;
    return delay;
  });
  expect(delays).toEqual([1, 2, 4].map((times) => times * policy.retryMin));
});

it('an invalid one fails the Machine and is cleared too, unless the spec has been mended since', () => {
  launch('a');
  story.apply(machine('m', { providerSpec: awsProviderSpec({ instanceType: 'c6i.large' }) }));
  fail('a', cloudError('INVALID'));
  expect([story.machine(ref).failed, story.machine(ref).failures[Step.LAUNCH]]).toEqual([
    undefined,
    undefined,
  ]);
  clear('a', 'cleared');
  launch('b');
  expect(fail('b', cloudError('INVALID')).effects).toEqual(['clear']);
  expect(story.machine(ref).failed.reason).toBe('InvalidConfiguration');
});

it('a Machine that is deleted meanwhile stays until the VM is gone', () => {
  launch('a');
  fail('a');
  story.delete(ref);
  expect(story.settle(ref).effects).toEqual(['clear']);
  clear('a', 'cleared');
  story.settle(ref);
  expect(story.machine(ref)).toBeUndefined();
});

it('what a late attempt makes of the discarded launch is surplus, and the next VM is not', () => {
  launch('a');
  fail('a');
  expect(classify(vmOf('a'), story.fleet)).toBe('accounted');
  clear('a', 'cleared');
  expect(classify(vmOf('a'), story.fleet)).toBe('surplus');
  story.now += policy.retryMax;
  launch('b');
  expect(['a', 'b'].map((id) => classify(vmOf(id), story.fleet))).toEqual(['surplus', 'accounted']);
});

it('a VM that has run is never discarded', () => {
  launch('a');
  story.commit(ref, [event('instanceObserved', { instance: vmOf('a', 'RUNNING') })]);
  fail('a');
  expect(story.machine(ref)).toMatchObject({ vm: { instance: { id: 'i-a' } } });
  expect(story.machine(ref).failed).toBeUndefined();
});

it('a VM is neither discarded nor failed while Drover only observes', () => {
  launch('a');
  story.commit(MODE, onStart(true, story.fleet));
  fail('a');
  expect([story.machine(ref).vm.instance.id, story.machine(ref).failed]).toEqual(['i-a', undefined]);
});
