// P2: a requeue delay is honoured, whatever is written to the object and whatever restarts.
import { afterEach, describe, expect, it } from 'vitest';
import { AWS, CLOUDS, withClouds } from '../support/clouds.js';
import { instanceIdOf, untilCondition, untilResyncs } from '../support/fleet.js';
import { machine, startStack, until } from '../support/index.js';

const DELAY_MS = 15_000;

let stack;

afterEach(() => stack?.stop());

describe.each(CLOUDS)('on $name', (cloud) => {
  const { actions } = cloud;

  async function pendingAndInvisible(delay) {
    stack = await startStack(
      withClouds([cloud], {
        metrics: false,
        env: { DROVER_PENDING_REQUEUE: delay, DROVER_RESYNC: '1s' },
        simulator: { pendingMs: 3_600_000 },
      }),
    );
    await cloud.hideNew(stack);
    await stack.apply(cloud.machine('slow'));
    const id = await until('the instance id', async () => instanceIdOf(await stack.get('Machine', 'slow')));
    const naming = async () => (await stack.cloud.requests()).filter((request) => cloud.names(request, id));
    return { id, naming };
  }

  it('100 annotation changes and a restart cause no look before the delay is up, and then one', async () => {
    const { naming } = await pendingAndInvisible(`${DELAY_MS}ms`);
    const dueAt =
      (await stack.history('Machine', 'slow')).find(({ type }) => type === 'InstanceLaunched').time +
      DELAY_MS;

    for (let change = 0; change < 100; change++) {
      await stack.apply(cloud.machine('slow', { annotations: { change: String(change) } }));
      if (change !== 50) continue;
      await stack.kill('machine-controller');
      await stack.start('machine-controller');
    }
    const history = await stack.history('Machine', 'slow');
    const changes = history.filter(({ type }) => type === 'AnnotationsChanged');
    expect(changes).toHaveLength(100);
    expect(
      changes.filter(({ time }) => time < dueAt).length,
      'the restart must fall within the delay',
    ).toBeGreaterThan(51);

    await untilCondition(stack, 'slow', 'InstanceExists', 'No read shows');
    await stack.apply(cloud.machine('slow', { annotations: { change: 'after' } }));
    await untilResyncs(stack, 2, cloud);

    const looks = await naming();
    expect(looks.map(({ action }) => action)).toEqual([actions.look]);
    expect(looks[0].time).toBeGreaterThanOrEqual(dueAt);
    expect(await stack.cloud.requests({ action: actions.launch })).toHaveLength(1);
    expect((await stack.get('Machine', 'slow')).status.phase).toBe('Provisioning');
  });

  it('a change to providerSpec cuts the delay short, and so does deletion', async () => {
    const { naming } = await pendingAndInvisible('1h');
    await stack.apply(cloud.machine('slow', { providerSpec: cloud.inSubnet('other') }));
    await untilCondition(stack, 'slow', 'InstanceExists', 'No read shows');
    await stack.delete('Machine', 'slow');
    await until('a termination', async () => (await naming()).length > 1);
    // On Azure a termination begins with a read.
    expect((await naming()).map(({ action }) => action)).toEqual([
      actions.look,
      cloud === AWS ? actions.terminate : actions.look,
    ]);
  });
});

it('a wake-up that NATS has lost is armed again from the log', async () => {
  stack = await startStack({ metrics: false, env: { DROVER_PENDING_REQUEUE: '4s', DROVER_RESYNC: '576h' } });
  await stack.apply(machine('sleeper'));
  await until('a parked wake-up', async () => {
    const { state } = await stack.bus.manager.streams.info('WAKE', { subjects_filter: 'wake.Machine.>' });
    return state.subjects;
  });
  await stack.kill('machine-controller');
  await stack.bus.manager.streams.purge('WAKE');
  await stack.start('machine-controller');
  const provisioned = await until('the look', async () => {
    const current = await stack.get('Machine', 'sleeper');
    return current.status.phase === 'Provisioned' && current;
  });
  expect(instanceIdOf(provisioned)).toMatch(/^i-/);
});
