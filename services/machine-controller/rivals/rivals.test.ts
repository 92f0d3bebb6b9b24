import { expect, it, onTestFinished, vi } from 'vitest';
import { KubeError } from '../../../libs/kube/api.js';
import { event } from '../../../libs/model/common/events.js';
import { BoundsAnnotation } from '../../../libs/resources/node-group.js';
import { machine, machineSet } from '../../../test/support/manifests.js';
import { decideResize } from '../commands/resize.js';
import { clearLeftovers } from '../machine/clearer.js';
import { decideMachine } from '../machine/decide.js';
import { SetStory } from '../machine-set/story.fixture.js';
import { mayLeaveService } from '../removal/turns.js';
import { Claims } from './claims.js';
import { Rivals } from './rivals.js';

const VM = 'aws:///us-east-2a/i-0123456789abcdef0';
const theirs = (providerID?: string, metadata = {}) => ({
  metadata: { name: 'theirs', namespace: 'ns', uid: 'u', resourceVersion: '1', ...metadata },
  spec: { providerID },
});
const contest = (story, { ref }, rival = 'ns/theirs') =>
  story.commit(ref, [event('rivalChanged', { machine: rival })]);

it.each([
  ['its provider id in another spelling', theirs('aws:////i-0123456789abcdef0'), 'other', 'ns/theirs'],
  ['its name, until it has an id', theirs(), 'Theirs', 'ns/theirs'],
  [
    'its finalizer while it is deleted',
    theirs(VM, { deletionTimestamp: 'now', finalizers: ['machine.machine.openshift.io'] }),
    '',
    'ns/theirs',
  ],
  [
    'nothing once that has gone',
    theirs(VM, { deletionTimestamp: 'now', finalizers: ['other'] }),
    '',
    undefined,
  ],
  ['nothing if it has another VM', theirs('aws:///us-east-2a/i-00000000000000000'), 'theirs', undefined],
])("a cluster's Machine holds a VM by %s", (_, rival, name, holder) => {
  const claims = new Claims();
  claims.replace(undefined, rival);
  expect(claims.holderOf(VM, name)).toBe(holder);
});

it('no scale-down picks a Machine with a rival, and a user can only release it', () => {
  const story = new SetStory();
  story.write(machineSet('pool', { replicas: 2 }));
  story.joinAll();
  const [held, free] = story.members;
  contest(story, held);
  story.scale(0);
  story.settleSets();
  expect(story.deleting.map(({ ref }) => ref)).toEqual([free.ref]);
  expect(() => story.userDeletes(held)).toThrow("ns/theirs in the cluster's own API");
  expect(() => story.userDeletes(story.set)).toThrow("ns/theirs in the cluster's own API");
  story.commit(held.ref, [
    event('annotationsChanged', { set: { 'drover.dev/release': 'true' }, removed: [] }),
  ]);
  story.userDeletes(held);
  story.settleAll();
  expect(story.fleet.tombstone(held.ref.uid).released).toBe(true);
});

it.each([[[]], [[event('instanceLost', {})]]])(
  'a drained Machine is not terminated while it has a rival: %j',
  (news) => {
    const story = new SetStory();
    const ref = story.apply(machine('a'));
    story.run(ref);
    story.delete(ref);
    story.commit(ref, [...news, event('drainFinished', { message: '' })]);
    const effects = () => decideMachine(story.machine(ref), story.world).effects ?? [];
    contest(story, { ref });
    expect(effects()).not.toContain('terminate');
    contest(story, { ref }, '');
    expect(effects()).toContain('terminate');
  },
);

it.each(['in', 'out', 'copy'])('a set whose move is "%s" launches nothing', (move) => {
  const story = new SetStory();
  story.write(machineSet('pool', { replicas: 2, annotations: { 'drover.dev/move-state': move } }));
  story.scale(3);
  story.settleSets();
  expect(story.fleet.machines()).toEqual([]);
  expect(story.condition('Moving').status).toBe('True');
});

it('a set that is being adopted is neither autoscaled nor deleted', () => {
  const story = new SetStory();
  const bounds = { [BoundsAnnotation.min]: '0', [BoundsAnnotation.max]: '5' };
  story.write(machineSet('pool', { annotations: { ...bounds, 'drover.dev/move-state': 'in' } }));
  const order = { generation: story.set.generation, from: 1, to: 2, victims: [] };
  expect(decideResize(story.set, order, story.fleet)).toMatchObject({ refusal: 'it is not autoscaled' });
  expect(() => story.userDeletes(story.set)).toThrow('its adoption is unfinished');
});

it("a launch's VM is not cleared away while a Machine of the cluster holds it", async () => {
  const story = new SetStory();
  const ref = story.apply(machine('theirs'));
  story.seal([ref]);
  const [launch, claims] = [{ ...story.launch, slots: { 0: { providerId: VM } } }, new Claims()];
  const [call, passes] = [vi.fn(), []];
  const shell = {
    tasks: { run: (_object, _task, work) => passes.push(work()) },
    fleet: { launch: () => launch },
    cloud: { call },
    store: { changeMachine() {} },
  };
  const clear = () => {
    clearLeftovers(
      shell,
      { ...story.machine(ref), leftovers: { launchIds: ['L'] } },
      { read: async () => claims },
    );
    return passes.at(-1);
  };
  claims.replace(undefined, theirs());
  await clear();
  expect(call).not.toHaveBeenCalled();
  claims.replace(theirs(), undefined);
  await clear();
  expect(call).toHaveBeenCalledOnce();
});

/** A cluster whose watches stay open and say nothing. */
function beside(items: object[] | undefined) {
  const story = new SetStory();
  const ref = story.apply(machine('a'));
  story.provision(ref, VM.split('/').at(-1));
  const server = { items, down: false, fresh: true, version: 1 };
  const api = {
    async request(_method, path: string) {
      if (server.down) throw new Error('refused');
      if (!server.items || path.includes('apiservices')) throw new KubeError(404, {});
      if (!path.endsWith('machines')) return { resources: [{ name: 'machines', storageVersionHash: 'x' }] };
      return { metadata: { resourceVersion: String(++server.version) }, items: server.items };
    },
    watch: () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }),
  };
  const store = {
    change: async (object, _origin, decide) => story.commit(object, decide().events),
    changeMachine: async (at, _origin, decide) => story.commit(at, decide(story.machine(at))),
  };
  const restart = () => {
    const view = {
      get fresh() {
        return server.fresh;
      },
    };
    const rivals = new Rivals({ fleet: story.fleet, store, tasks: { run() {} } }, { api, view });
    onTestFinished(() => rivals.stop());
    return async () => {
      await rivals.verify([story.machine(ref)]);
      return mayLeaveService(story.machine(ref), story.world);
    };
  };
  return { server, restart };
}

it('a rival that the watch has missed is found before the VM is touched', async () => {
  const { server, restart } = beside([]);
  const mayEnd = restart();
  expect(await mayEnd()).toBe(true);
  server.items = [theirs(VM)];
  expect(await mayEnd()).toBe(false);
  server.items = [];
  expect(await mayEnd()).toBe(true);
});

it.each([{ down: true }, { fresh: false }])(
  'an outage %o holds everything, even after a restart',
  async (outage) => {
    const { server, restart } = beside([]);
    const mayEnd = restart();
    await mayEnd();
    Object.assign(server, outage);
    await expect(mayEnd()).rejects.toThrow('cannot be read');
    await expect(restart()()).rejects.toThrow('cannot be read');
  },
);

it('the outage of a cluster with no Machine API holds nothing', async () => {
  const { server, restart } = beside(undefined);
  const mayEnd = restart();
  await mayEnd();
  Object.assign(server, { down: true, fresh: false });
  expect(await mayEnd()).toBe(true);
});
