import { describe, expect, it } from 'vitest';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { machine } from '../../../test/support/manifests.js';
import { Witness } from '../node/witness.js';
import { cloudError, Story } from '../shell/story.fixture.js';
import { Configurer } from './configurer.js';
import { Observer } from './observer.js';
import { Terminator } from './terminator.js';

/** Queues the effect for two Machines, commits `meanwhile` on one, and gives those that the cloud is asked about. */
async function served(effect, meanwhile) {
  const story = new Story();
  const refs = ['changed', 'unchanged'].map((name) => story.apply(machine(name)));
  for (const ref of refs) {
    story.provision(ref, `i-${ref.name}`);
    if (effect === 'terminate') story.delete(ref);
    story.settle(ref);
  }

  const names = [];
  const tasks = [];
  const actuator = {
    describe: ({ instances }) => names.push(...instances.map((each) => each.machine.name)),
    terminate: ({ items }) => names.push(...items.map((each) => each.instance.machine.name)),
  };
  const shell = {
    fleet: story.fleet,
    clock: { now: () => story.now, sleep: () => new Promise((resolve) => setImmediate(resolve)) },
    tasks: { run: (_object, _task, work) => tasks.push(work()) },
    store: { world: () => story.world, changeMachine: async () => {} },
    cloud: {
      async call(_account, _purpose, rpc) {
        await rpc(actuator, {});
        return { $case: 'error', value: cloudError('TRANSIENT') };
      },
    },
  };
  const runner = new (effect === 'terminate' ? Terminator : Observer)(
    shell,
    new Configurer(shell),
    new Witness(shell, undefined),
  );
  for (const ref of refs) runner[effect](story.machine(ref));
  story.commit(refs[0], [meanwhile(story.now + 1)]);
  await Promise.all(tasks);
  return names;
}

const failed = (step) => (retryAt) => event('stepFailed', { step, error: cloudError('THROTTLED'), retryAt });

describe('a queued call leaves out a Machine for which another replica has meanwhile recorded', () => {
  it.each([
    ['the next look', 'look', (dueAt) => event('lookScheduled', { dueAt })],
    ['a failed look', 'look', failed(Step.LOOK)],
    ['a failed configuration', 'reconfigure', failed(Step.CONFIGURE)],
    ['a failed termination', 'terminate', failed(Step.TERMINATE)],
    ['a deferred termination', 'terminate', (retryAt) => event('terminationDeferred', { retryAt })],
    [
      'an accepted termination',
      'terminate',
      () => event('terminationAccepted', { lifecycle: 'LIFECYCLE_TERMINATING', state: 'shutting-down' }),
    ],
  ])('%s', async (_, effect, meanwhile) => {
    expect(await served(effect, meanwhile)).toEqual(['unchanged']);
  });
});
