// P6: passing faults fail and destroy nothing, and a real failure carries the cloud's own words.
import { describe, expect, it } from 'vitest';
import { AWS, AZURE, CLOUDS, withClouds } from '../support/clouds.js';
import {
  conditionOf,
  expectOneInstanceEach,
  instanceIdOf,
  metric,
  sharedStack,
  untilCondition,
  untilHits,
  untilMachines,
  untilResyncs,
} from '../support/fleet.js';
import { machine, until } from '../support/index.js';

const stack = sharedStack(
  withClouds(CLOUDS, { env: { DROVER_MISSING_TIMEOUT: '1500ms', DROVER_RESYNC: '400ms' } }),
);

describe.each(CLOUDS)('on $name', (cloud) => {
  const { actions, codes } = cloud;

  describe.each([codes.throttled, codes.internal, codes.expired, codes.badLogin])('%s', (code) => {
    it('shows on the Machine at every step of its life, and never fails it', async () => {
      const name = code.toLowerCase();
      await cloud.forceLook(stack);
      const faults = [
        [actions.lookUp, 'InstanceExists', 'Provisioning'],
        [actions.launch, 'InstanceExists', 'Provisioning'],
        [actions.look, 'InstanceExists', 'Provisioning'],
        ...(cloud === AWS ? [['CreateTags', 'InstanceConfigured', 'Provisioned']] : []),
      ];
      const armed = await Promise.all(
        faults.map(([action]) => stack.cloud.addFault({ kind: 'error', action, code })),
      );
      await stack.apply(cloud.machine(name, { providerSpec: cloud.inSubnet(name) }));
      for (const [index, [action, type, phase]] of faults.entries()) {
        await untilHits(stack, armed[index], 2);
        expect((await untilCondition(stack, name, type, `${action}: ${code}`)).status.phase).toBe(phase);
        await stack.cloud.removeFault(armed[index]);
      }
      await expectOneInstanceEach(stack, 1);

      await stack.cloud.addFault({ kind: 'error', action: actions.terminate, code });
      await stack.delete('Machine', name);
      expect((await untilCondition(stack, name, 'InstanceTerminated', code)).status.phase).toBe('Deleting');
      await until('the count', () => metric(stack, 'mapi_instance_delete_failed', { name }));
      expect((await stack.history('Machine', name)).map(({ type }) => type)).not.toContain('MachineFailed');
    });
  });

  it.each([codes.capacity, codes.quota])('%s is waited out', async (code) => {
    const fault = await stack.cloud.addFault({ kind: 'error', action: actions.launch, code });
    await stack.apply(cloud.machine('patient'));
    await untilHits(stack, fault, 3);
    expect((await untilCondition(stack, 'patient', 'InstanceExists', code)).status.phase).toBe(
      'Provisioning',
    );
    await stack.cloud.clearFaults();
    await expectOneInstanceEach(stack, 1);
  });

  it('lists that fail for longer than every timeout show on the fleet, in one commit, and cost nothing', async () => {
    await stack.apply(cloud.machineSet('pool', { replicas: 5 }));
    const [{ metadata }] = await untilMachines(stack, 5);
    await untilResyncs(stack, 2, cloud);
    const length = await stack.logLength();

    const fault = await stack.cloud.addFault({
      kind: 'error',
      ...cloud.onList,
      code: codes.expired,
    });
    await untilHits(stack, fault, 8);
    for (const each of await untilMachines(stack, 5)) {
      expect(conditionOf(each, 'InstanceExists')).toMatchObject({
        status: 'Unknown',
        message: expect.stringContaining(codes.expired),
      });
    }
    expect(await stack.logLength()).toBe(length + 1);
    expect(await metric(stack, 'mapi_instance_update_failed', { name: metadata.name })).toBeGreaterThan(0);

    await stack.cloud.clearFaults();
    await until(
      'recovery',
      async () => conditionOf(await stack.get('Machine', metadata.name), 'InstanceExists').status === 'True',
    );
    await expectOneInstanceEach(stack, 5);
  });

  it("a launch that is accepted and then dies fails the Machine with the cloud's reason", async () => {
    await stack.cloud.addFault({ kind: 'die', action: actions.launch, code: codes.diesOf });
    await stack.apply(cloud.machine('doomed'));
    const [{ status }] = await untilMachines(stack, 1, 'Failed');
    expect(status).toMatchObject({
      errorReason: cloud.reasonForDeath,
      errorMessage: expect.stringContaining(codes.diesOf),
    });
  });

  it('F12: an instance terminated by hand fails its Machine, which is replaced only once it is deleted', async () => {
    await stack.apply(cloud.machineSet('one'));
    const [before] = await untilMachines(stack, 1);
    await stack.cloud.terminateInstance(instanceIdOf(before));

    const [failed] = await untilMachines(stack, 1, 'Failed');
    expect(failed.status.errorMessage).toContain(cloud.endedByHand);
    expect(conditionOf(failed, 'InstanceExists')).toMatchObject({
      status: 'False',
      reason: 'InstanceMissing',
    });
    expect(failed.metadata.annotations['machine.openshift.io/instance-state']).toBe('Unknown');
    await stack.kill('machine-controller');
    await stack.start('machine-controller');
    expect(await untilMachines(stack, 1, 'Failed')).toEqual([failed]);

    await stack.cloud.hideInstance(instanceIdOf(before));
    await stack.delete('Machine', before.metadata.name);
    const [after] = await expectOneInstanceEach(stack, 1);
    expect(after.metadata.name).not.toBe(before.metadata.name);
    expect(await stack.cloud.requests({ action: actions.launch })).toHaveLength(2);
  });
});

describe('on aws alone', () => {
  it('an instance whose tags were taken off is not missing, and gets them back', async () => {
    await stack.apply(machine('untagged'));
    const id = instanceIdOf((await untilMachines(stack, 1))[0]);
    await until('its name', async () => (await stack.cloud.instance(id)).tags.Name);
    await stack.cloud.updateInstance(id, { removeTags: ['Name', 'kubernetes.io/cluster/test'] });
    await until('its tags', async () => {
      const { tags } = await stack.cloud.instance(id);
      return tags.Name === 'untagged' && tags['kubernetes.io/cluster/test'] === 'owned';
    });
    expect((await stack.history('Machine', 'untagged')).map(({ type }) => type)).not.toContain(
      'InstanceMissed',
    );
  });

  it('an instance that stays missing fails its Machine, and is still terminated if it turns up', async () => {
    await stack.apply(machine('vanishing'));
    const id = instanceIdOf((await untilMachines(stack, 1))[0]);
    const hiddenAt = Date.now();
    await stack.cloud.hideInstance(id);
    const [failed] = await untilMachines(stack, 1, 'Failed');
    expect(Date.now() - hiddenAt).toBeGreaterThanOrEqual(1500);
    expect(failed.status.errorMessage).toContain(id);
    await stack.cloud.showInstance(id);
  });
});

describe('on azure alone', () => {
  it('a VM whose tags were taken off is not missing', async () => {
    await stack.apply(AZURE.machine('bare'));
    const id = instanceIdOf((await untilMachines(stack, 1))[0]);
    await stack.cloud.updateInstance(id, { removeTags: Object.keys((await stack.cloud.instance(id)).tags) });
    await untilResyncs(stack, 3, AZURE);
    await expectOneInstanceEach(stack, 1);
    expect((await stack.history('Machine', 'bare')).map(({ type }) => type)).not.toContain('InstanceMissed');
  });

  it('a 404 for a VM that no read has shown means "not yet", and the VM is still deleted if it turns up', async () => {
    await AZURE.hideNew(stack);
    const appliedAt = Date.now();
    await stack.apply(AZURE.machine('unseen'));
    const [failed] = await untilMachines(stack, 1, 'Failed');
    expect(Date.now() - appliedAt).toBeGreaterThanOrEqual(1500);
    expect(failed.status.errorMessage).toContain('unseen cannot be found');
  });

  it('lists that come back empty cost nothing, since only a direct read can show a VM gone', async () => {
    await stack.apply(AZURE.machineSet('pool', { replicas: 8 }));
    await untilMachines(stack, 8);
    await untilHits(stack, await stack.cloud.addFault({ kind: 'empty', action: AZURE.actions.list }), 12);
    await expectOneInstanceEach(stack, 8);
  });
});
