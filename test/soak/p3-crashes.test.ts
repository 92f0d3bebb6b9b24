// P3: through any crash, a Machine holds one VM. The cloud holds a request so that each kill lands exactly.
import { describe, expect, it } from 'vitest';
import { CLOUDS, withClouds } from '../support/clouds.js';
import { expectOneInstanceEach, instanceIdOf, sharedStack, untilHeld } from '../support/fleet.js';
import { until } from '../support/index.js';

const stack = sharedStack(withClouds(CLOUDS, { metrics: false, simulator: { readLagMs: 700 } }));

const launchedSince = async (time) =>
  (await stack.cloud.instances()).filter(({ launchedAt }) => launchedAt >= time);

describe.each(CLOUDS)('on $name', (cloud) => {
  const { actions } = cloud;

  describe.each(['machine-controller', cloud.actuator, 'nats'])('kill -9 of %s', (victim) => {
    it.each([
      ['before the launch call', { action: actions.lookUp, when: 'before' }, 'release first'],
      [
        'during the call, which arrives while it is down',
        { action: actions.launch, when: 'before' },
        'release first',
      ],
      ['during the call, which arrives late', { action: actions.launch, when: 'before' }, 'restart first'],
      ['after the call, before its reply', { action: actions.launch, when: 'after' }, 'release first'],
      ['after the reply, at the first look', { ...cloud.onLook, when: 'after' }, 'release first'],
    ])('%s', async (point, where, order) => {
      const began = Date.now();
      // A subnet of its own keeps the look-up out of the actuator's cache.
      const providerSpec = cloud.inSubnet(`${victim} ${point}`);
      if (where.action === actions.look) await cloud.forceLook(stack);
      const fault = await stack.cloud.addFault({ kind: 'hold', times: 1, ...where });
      await stack.apply(cloud.machineSet('pool', { replicas: 3, providerSpec }));
      await untilHeld(stack, fault);

      await stack.kill(victim);
      if (order === 'release first') await stack.cloud.release(fault);
      await stack.start(victim);
      // With NATS down, the caller lives on and still waits for this very request.
      if (order === 'restart first' && victim !== 'nats') await expectOneInstanceEach(stack, 3);
      await stack.cloud.release(fault);

      await expectOneInstanceEach(stack, 3);
      expect(await launchedSince(began)).toHaveLength(3);
    });
  });

  it('F1: three deaths between the launch and its record, with the instance out of every read', async () => {
    const began = Date.now();
    await cloud.hideNew(stack);
    await cloud.forceReplays(stack);
    let fault = await stack.cloud.addFault({ kind: 'hold', action: actions.launch, when: 'after' });
    await stack.apply(cloud.machine('solo'));
    for (let death = 1; death <= 3; death++) {
      await untilHeld(stack, fault);
      await stack.kill('machine-controller');
      await stack.cloud.release(fault);
      if (death < 3)
        fault = await stack.cloud.addFault({ kind: 'hold', action: actions.launch, when: 'after' });
      await stack.start('machine-controller');
    }
    const held = await until('the instance id', async () => instanceIdOf(await stack.get('Machine', 'solo')));

    expect((await launchedSince(began)).map(({ id }) => id.toLowerCase())).toEqual([held.toLowerCase()]);
    const tokens = (await stack.cloud.requests({ action: actions.launch })).map(cloud.tokenOf);
    expect(tokens).toEqual(Array(4).fill(tokens[0]));
    const history = await stack.history('Machine', 'solo');
    expect(history.findLast(({ type }) => type === 'LaunchSealed').object.name).toBe(tokens[0]);
  });
});
