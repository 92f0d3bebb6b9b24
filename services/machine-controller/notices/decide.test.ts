import { beforeEach, expect, test } from 'vitest';
import { Notice, NoticeKind } from '../../../libs/gen/drover/v1/cloud.js';
import { event } from '../../../libs/model/common/events.js';
import { machineView } from '../../../libs/views/machine.js';
import { machine, machineSet, SET_LABEL } from '../../../test/support/manifests.js';
import { explainMachine } from '../advice/explain/machine.js';
import { ClusterStory } from '../cluster/nodes.fixture.js';
import { adopt } from '../machine-set/adoption.js';
import { instance, types } from '../shell/story.fixture.js';
import { mayGetNotice, onCloudNotices } from './decide.js';

const DATE = '2030-01-02T00:00:00Z';
const notBefore = Date.parse(DATE);
const SPOT = Notice.create({ kind: NoticeKind.SPOT, code: 'marked-for-termination' });
const RETIREMENT = Notice.create({
  kind: NoticeKind.RETIREMENT,
  code: 'instance-stop',
  message: 'Worn',
  notBefore,
});
const REBOOT = Notice.create({ kind: NoticeKind.MAINTENANCE, code: 'system-reboot', notBefore });

let story: ClusterStory;
let ref;

function boot(interruptible) {
  story = new ClusterStory();
  ref = story.apply(machine('m', { labels: { [SET_LABEL]: 'pool' } }));
  story.provision(ref);
  story.commit(ref, [event('instanceObserved', { instance: instance('i-1', 'RUNNING', { interruptible }) })]);
  const set = story.apply(machineSet('pool'));
  story.commit(ref, adopt(story.fleet.machineSet(set), story.machine(ref), story.fleet));
  taint();
}
beforeEach(() => boot(true));

const read = (interruptions, ...notices) =>
  types(story.commit(ref, onCloudNotices(story.machine(ref), interruptions, notices)));

function taint(...names) {
  const taints = names.map((name) => ({ key: `aws-node-termination-handler/${name}`, effect: 'NoSchedule' }));
  story.putNode('n', { spec: { providerID: 'aws:///i-1', taints } });
  story.sync(ref);
  story.settle(ref);
}

const shown = () =>
  machineView(story.fleet, story.machine(ref)).status.conditions.find(
    ({ type }) => type === 'InstanceUndisturbed',
  );

test("a spot notice from the cloud starts the Machine's removal", () => {
  expect(read(true, SPOT)).toEqual(['noticeReceived']);
  story.settle(ref);
  expect(story.machine(ref).deletion).toBeDefined();
  expect(shown()).toMatchObject({ status: 'False', reason: 'SpotInterruption' });
});

test.each([true, false])("the handler's spot taint ends only a spot Machine (spot: %s)", (spot) => {
  boot(spot);
  taint('spot-itn');
  expect(story.machine(ref).deletion !== undefined).toBe(spot);
});

test('a retirement is recorded once, follows its date, shows, and can be withdrawn', () => {
  expect(read(false, RETIREMENT)).toEqual(['noticeReceived']);
  expect(read(false, RETIREMENT)).toEqual([]);
  expect(read(true)).toEqual([]);
  const words = `the cloud will retire the instance from ${DATE} (instance-stop: Worn)`;
  expect(shown()).toMatchObject({ reason: 'RetirementScheduled', message: words });
  const { healthy, points } = explainMachine(story.machine(ref), story.world);
  expect([healthy, points[0].text]).toEqual([false, `It has a notice: ${words}.`]);

  read(false, { ...RETIREMENT, notBefore: notBefore + 1 });
  expect(story.machine(ref).notice).toMatchObject({ notBefore: notBefore + 1 });
  expect(read(false)).toEqual(['noticeWithdrawn']);
  expect(shown()).toBeUndefined();
});

test('a spot notice displaces a retirement, and no read of scheduled events takes it back', () => {
  read(false, RETIREMENT);
  read(true, SPOT);
  expect([...read(false, RETIREMENT), ...read(false)]).toEqual([]);
  expect(story.machine(ref).notice).toMatchObject(SPOT);
});

test("the handler's maintenance taint is a retirement until it goes, or the cloud tells more", () => {
  taint('scheduled-maintenance');
  expect(story.machine(ref).notice).toMatchObject({ kind: NoticeKind.RETIREMENT, fromNode: true });
  expect(read(false)).toEqual([]);
  taint();
  expect(story.machine(ref).notice).toBeUndefined();

  taint('scheduled-maintenance');
  read(false, RETIREMENT);
  taint('scheduled-maintenance');
  taint();
  expect(story.machine(ref).notice).toMatchObject(RETIREMENT);
});

test('a reboot shows, and is no reason to replace the Machine, whatever the handler has set', () => {
  read(false, REBOOT);
  taint('scheduled-maintenance');
  expect(story.machine(ref).notice).toBeUndefined();
  expect(shown()).toMatchObject({ reason: 'MaintenanceScheduled' });
  expect(explainMachine(story.machine(ref), story.world).points[0].text).toContain('system-reboot');
});

test('interruptions concern only a live spot Machine, and scheduled events any live one', () => {
  const concerns = () => [true, false].map((spot) => mayGetNotice(story.machine(ref), spot));
  expect(concerns()).toEqual([true, true]);
  boot(false);
  expect(concerns()).toEqual([false, true]);
  story.delete(ref);
  expect(concerns()).toEqual([false, true]);
  story.commit(ref, [event('drainFinished', { message: 'Node drained' })]);
  expect(concerns()).toEqual([false, false]);
});
