import { expect, it, vi } from 'vitest';
import { LaunchOutcome } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { machine } from '../../../test/support/manifests.js';
import { listOf, sighting, start } from '../restore/restore.fixture.js';
import { Claims } from '../rivals/claims.js';
import { Cloud } from '../shell/cloud.js';
import { Story } from '../shell/story.fixture.js';
import { StrayRecorder } from '../strays/recorder.js';
import { Resync } from './resync.js';

/** A fleet whose next list shows the surplus instance i-late. */
function withSurplus(rivals?) {
  const story = new Story();
  story.seal([story.apply(machine('a'))]);
  story.commit(launchRef('L'), [event('launchClosed', { outcome: LaunchOutcome.ABANDONED })]);
  const actuator = {
    list: vi.fn(async () => ({ result: { $case: 'seen', value: listOf([sighting('i-late')]) } })),
    terminate: vi.fn(async () => ({ results: {} })),
  };
  let listed: Promise<unknown>;
  const shell = {
    fleet: story.fleet,
    cloud: new Cloud(new Map([['aws', actuator]]), story.fleet),
    clock: { now: () => story.now },
    newId: () => 'id',
    log: { warn() {} },
    tasks: { run: (_object, _task, work) => (listed = work()) },
    store: {
      world: () => story.world,
      catchUp: async () => {},
      change: async (object, _origin, decide) => story.commit(object, decide(story.world).events),
    },
  };
  const resync = new Resync(shell, undefined, new StrayRecorder(shell), rivals);
  const list = async () => {
    resync.run();
    await listed;
  };
  return { story, actuator, resync, list };
}

it('sweeps nothing that a Machine of the cluster holds, or while those cannot be read', async () => {
  const claims = new Claims();
  const rival = { metadata: { name: 'theirs' }, spec: { providerID: 'aws:///us-east-2a/i-late' } };
  const read = vi.fn(async () => claims).mockRejectedValueOnce(new Error('forbidden'));
  const { story, actuator, list } = withSurplus({ read });
  start(story, false);
  await list();
  claims.replace(undefined, rival);
  await list();
  expect(actuator.terminate).not.toHaveBeenCalled();
  claims.replace(rival, undefined);
  await list();
  expect(actuator.terminate).toHaveBeenCalledOnce();
});

it('reports the sweep while observing, and sweeps afterwards', async () => {
  const { story, actuator, resync, list } = withSurplus();
  start(story, true);
  await list();
  expect(resync.withheld()).toMatchObject([{ type: 'sweep', name: 'i-late' }]);
  expect(actuator.list.mock.calls[0][0].scope.observeOnly).toBe(true);
  expect(actuator.terminate).not.toHaveBeenCalled();

  start(story, false);
  await list();
  expect(actuator.terminate.mock.calls[0][0].items).toMatchObject([{ instance: { instanceId: 'i-late' } }]);
});
