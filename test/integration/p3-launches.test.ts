// P3: lost replies, replays and partial launches never give a Machine a second VM, and leak none.
import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { DEMO_SUBSCRIPTION } from '../../cli/up/demo.js';
import { AWS, AZURE, CLOUDS, withClouds } from '../support/clouds.js';
import {
  expectOneInstanceEach,
  instanceIdOf,
  sharedStack,
  untilCondition,
  untilHeld,
  untilHits,
  untilMachines,
  untilResyncs,
} from '../support/fleet.js';
import { GROUP, LOCATION, machine, machineSet, REGION, until } from '../support/index.js';

const stack = sharedStack(
  withClouds(CLOUDS, {
    metrics: false,
    simulator: { readLagMs: 500 },
    env: { DROVER_MISSING_TIMEOUT: '4s', DROVER_AWS_RATE_SCALE: '20' },
  }),
);

function helpersFor(cloud) {
  const { actions, codes } = cloud;
  const onLaunch = (fault) => stack.cloud.addFault({ action: actions.launch, ...fault });
  const launches = () => stack.cloud.requests({ action: actions.launch });
  const tokens = async () => [...new Set((await launches()).map(cloud.tokenOf))];
  const everLaunched = async () => {
    const used = await tokens();
    return (await stack.cloud.instances({ cloud: cloud.name })).filter((instance) =>
      used.includes(cloud.launchOf(instance)),
    );
  };

  /** The connection drops, and replays are throttled until `meanwhile` is done. */
  async function loseReply(manifest, meanwhile, when = 'after') {
    await cloud.forceReplays(stack);
    await onLaunch({ kind: 'drop', when, times: 1 });
    const throttle = await onLaunch({ kind: 'error', code: codes.throttled });
    await stack.apply(manifest);
    await untilHits(stack, throttle, 1);
    await meanwhile();
    // A replay that is on its way may have read the old state.
    await untilHits(stack, throttle, (await stack.cloud.fault(throttle)).hits + 1);
    await stack.cloud.removeFault(throttle);
  }

  const loseReplyAndRotate = (manifest) =>
    loseReply(manifest, () => stack.writeSecret('worker-user-data', { userData: randomUUID() }));

  return { onLaunch, launches, tokens, everLaunched, loseReply, loseReplyAndRotate };
}

const untilSwept = ({ vmId, id }) =>
  until('the sweep', async () => (await stack.cloud.instance(vmId ?? id)).state === 'terminated');

const SEEDERS = {
  aws: (_, tags) => stack.cloud.seedInstance({ region: REGION, tags }),
  azure: (name, tags) =>
    stack.cloud.seedAzureInstance({
      subscription: DEMO_SUBSCRIPTION,
      resourceGroup: GROUP,
      region: LOCATION,
      name,
      tags,
      deleteOption: 'Delete',
    }),
};

describe.each(CLOUDS)('on $name', (cloud) => {
  const { codes, batch } = cloud;
  const { onLaunch, launches, tokens, everLaunched, loseReply, loseReplyAndRotate } = helpersFor(cloud);

  it.each([
    ['a dropped reply', [{ kind: 'drop', when: 'after' }]],
    ['a dropped request', [{ kind: 'drop', when: 'before' }]],
    ['a 500 after the launch', [{ kind: 'error', code: codes.internal, when: 'after' }]],
    [
      'a dropped reply and throttled replays',
      [
        { kind: 'drop', when: 'after' },
        { kind: 'error', code: codes.throttled, times: 3 },
      ],
    ],
    [
      'a dropped reply and replays with expired credentials',
      [
        { kind: 'drop', when: 'after' },
        { kind: 'error', code: codes.expired, times: 3 },
      ],
    ],
    [
      'a dropped reply and replays that find no capacity',
      [
        { kind: 'drop', when: 'after' },
        { kind: 'error', code: codes.capacity, times: 1000 },
      ],
    ],
  ])('%s: one token, and one instance each', async (_, faults) => {
    await cloud.forceReplays(stack);
    for (const fault of faults) await onLaunch({ times: 1, ...fault });
    await stack.apply(cloud.machineSet('pool', { replicas: batch }));
    await expectOneInstanceEach(stack, batch);
    expect((await launches()).length).toBeGreaterThan(1);
    for (const { hits } of await stack.cloud.faults()) expect(hits).toBeGreaterThan(0);
    expect(await tokens()).toHaveLength(1);
    expect(await everLaunched()).toHaveLength(batch);
  });

  it('rotated user data: the replay is refused, and the instances are found by token', async () => {
    await loseReplyAndRotate(cloud.machineSet('pool', { replicas: batch }));
    await expectOneInstanceEach(stack, batch);
    expect((await launches()).map(({ errorCode }) => errorCode)).toContain(codes.spentToken);
    expect(await everLaunched()).toHaveLength(batch);
  });

  it.each(['before', 'after'])(
    'a member deleted %s the cloud launches, with the reply lost',
    async (when) => {
      let victim;
      const deleteOne = async () => {
        [victim] = await stack.list('Machine');
        await stack.delete('Machine', victim.metadata.name);
      };
      await loseReply(cloud.machineSet('pool', { replicas: batch }), deleteOne, when);

      const machines = await expectOneInstanceEach(stack, batch);
      expect(machines.map(({ metadata }) => metadata.name)).not.toContain(victim.metadata.name);
      expect(await everLaunched()).toHaveLength(batch + 1);
    },
  );

  it('a member forced out in mid-launch: the sweep ends the instance that it never held', async () => {
    const held = await onLaunch({ kind: 'hold', when: 'after', times: 1 });
    await stack.apply(cloud.machine('forced'));
    await untilHeld(stack, held);
    await stack.delete('Machine', 'forced');
    const manifest = cloud.machine('forced');
    await stack.apply({ ...manifest, metadata: { ...manifest.metadata, finalizers: [] } });
    await until('the Machine to go', async () => !(await stack.get('Machine', 'forced')));
    await stack.cloud.release(held);

    const [orphan] = await everLaunched();
    await untilSwept(orphan);
    expect((await stack.history('Machine', 'forced')).map(({ type }) => type)).not.toContain(
      'InstanceLaunched',
    );
  });

  it('a Machine whose every attempt was refused is deleted without a launch', async () => {
    await onLaunch({ kind: 'error', code: codes.denied });
    await stack.apply(cloud.machine('denied'));
    await untilCondition(stack, 'denied', 'InstanceExists', codes.denied);
    await stack.delete('Machine', 'denied');
    await until('the Machine to go', async () => !(await stack.get('Machine', 'denied')));
    expect(await everLaunched()).toEqual([]);
  });

  it("the sweep leaves an unknown instance alone, and a copy that carries a held one's tags", async () => {
    await stack.apply(cloud.machine('original'));
    await untilMachines(stack, 1);
    const [{ tags }] = await stack.cloud.liveInstances();
    const strays = [
      await SEEDERS[cloud.name](
        'unknown',
        Object.fromEntries(Object.entries(tags).filter(([, value]) => value === 'owned')),
      ),
      await SEEDERS[cloud.name]('copy', tags),
    ];
    for (const { id } of strays) {
      await expect
        .poll(() => stack.logs('machine-controller').toLowerCase(), { timeout: 15_000 })
        .toContain(id.toLowerCase());
    }
    await untilResyncs(stack, 2, cloud);
    expect(await stack.cloud.liveInstances()).toHaveLength(3);
    for (const { id } of strays) await stack.cloud.terminateInstance(id);
  });
});

describe('on aws alone', () => {
  const { onLaunch, launches, tokens, everLaunched, loseReplyAndRotate } = helpersFor(AWS);

  it('a partly filled batch: the rest go into a new launch', async () => {
    await onLaunch({ kind: 'partial', max: 2, times: 1 });
    await stack.apply(machineSet('pool', { replicas: 5 }));
    await expectOneInstanceEach(stack, 5);
    expect((await launches()).map(({ params }) => params.MaxCount)).toEqual(['5', '3']);
    expect(await tokens()).toHaveLength(2);
  });

  it('a partly filled batch whose reply is lost, with rotated user data', async () => {
    await onLaunch({ kind: 'partial', max: 2, times: 1 });
    await loseReplyAndRotate(machineSet('pool', { replicas: 5 }));
    await expectOneInstanceEach(stack, 5);
    expect((await launches()).map(({ errorCode }) => errorCode)).toContain('IdempotentParameterMismatch');
    expect(await everLaunched()).toHaveLength(5);
  });

  it('an abandoned launch: its instance is terminated once seen, and the held one stays', async () => {
    const blind = await stack.cloud.addFault({
      kind: 'empty',
      action: 'DescribeInstances',
      naming: 'client-token',
    });
    await loseReplyAndRotate(machine('solo'));
    await untilHits(stack, blind, 1);
    const [surplus] = await everLaunched();

    const [solo] = await untilMachines(stack, 1);
    await untilSwept(surplus);
    expect((await stack.cloud.liveInstances()).map(({ id }) => id)).toEqual([instanceIdOf(solo)]);
    const history = (await stack.history('Machine', 'solo')).map(({ type, summary }) => `${type} ${summary}`);
    expect(history).toContain('LaunchClosed abandoned');
  });
});

describe('on azure alone', () => {
  const { onLaunch, everLaunched } = helpersFor(AZURE);

  it('an abandoned launch: its VM is deleted once seen, and the held one has another name', async () => {
    const blinds = [
      await onLaunch({ kind: 'drop', when: 'after', times: 1 }),
      await onLaunch({ kind: 'error', code: 'SkuNotAvailable', naming: 'twice' }),
      await stack.cloud.addFault({ kind: 'empty', action: 'VirtualMachines.Get', naming: 'twice' }),
      await stack.cloud.addFault({ kind: 'empty', action: 'NetworkInterfaces.Get', naming: 'twice-nic' }),
    ];
    await stack.apply(AZURE.machine('twice'));
    const [held] = await untilMachines(stack, 1);
    expect(instanceIdOf(held)).toMatch(/\/twice-[0-9a-f]{5}$/);
    for (const blind of blinds) await stack.cloud.removeFault(blind);

    await untilSwept((await everLaunched()).find(({ name }) => name === 'twice'));
    await expectOneInstanceEach(stack, 1);
    const history = (await stack.history('Machine', 'twice')).map(
      ({ type, summary }) => `${type} ${summary}`,
    );
    expect(history).toContain('LaunchClosed abandoned');
  });

  it('a DELETE that arrives late misses the VM of a new Machine with the same name', async () => {
    await stack.apply(AZURE.machine('again'));
    await untilMachines(stack, 1);
    const late = await stack.cloud.addFault({ kind: 'hold', action: AZURE.actions.terminate, times: 1 });
    await stack.delete('Machine', 'again');
    await untilHeld(stack, late);
    await stack.kill('machine-controller');
    await stack.start('machine-controller');
    await untilMachines(stack, 0);

    await stack.apply(AZURE.machine('again'));
    await untilMachines(stack, 1);
    await stack.cloud.release(late);
    await expectOneInstanceEach(stack, 1);
  });

  it('a NIC that a late request makes after its Machine has gone is swept', async () => {
    const late = await stack.cloud.addFault({
      kind: 'hold',
      action: 'NetworkInterfaces.CreateOrUpdate',
      times: 1,
    });
    await stack.apply(AZURE.machine('littering'));
    await untilHeld(stack, late);
    await stack.kill('azure-actuator');
    await stack.start('azure-actuator');
    await untilMachines(stack, 1);
    await stack.delete('Machine', 'littering');
    await untilMachines(stack, 0);

    await stack.cloud.release(late);
    await until(
      'the sweep',
      async () => (await stack.cloud.requests({ action: 'NetworkInterfaces.Delete' })).length > 0,
    );
    await until('the NIC to go', async () => (await stack.cloud.azureResources()).length === 0);
  });
});
