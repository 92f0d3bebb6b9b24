import { expect, it, vi } from 'vitest';
import { readOnlyWhile } from '../kube/read-only.js';
import { monotonicClock, systemClock } from '../util/clock.js';
import { withCallContext } from './call-context.js';
import { CallRecorder } from './call-recorder.js';

async function isSent(action: string, observeOnly: boolean) {
  const [send, publish] = [vi.fn(), vi.fn()];
  const attempt = { action, send, read: () => ({ requestId: '', output: {} }) };
  const ports = { publish, clock: monotonicClock, wallClock: systemClock, newId: () => 'id' };
  const record = () => new CallRecorder(ports).record(attempt);
  await withCallContext({ observeOnly, objects: [] }, record).catch(({ error }) =>
    expect(error).toMatchObject({ code: 'ObserveOnly', action }),
  );
  expect(publish.mock.calls.length).toBe(send.mock.calls.length);
  return send.mock.calls.length === 1;
}

it.each([
  'RunInstances',
  'CreateTags',
  'RegisterTargets',
  'VirtualMachines.CreateOrUpdate',
  'NetworkInterfaces.Delete',
  'SomethingNew',
])('sends %s only when it is not observing', async (action) => {
  expect([await isSent(action, true), await isSent(action, false)]).toEqual([false, true]);
});

it.each([
  'DescribeInstances',
  'AssumeRoleWithWebIdentity',
  'VirtualMachines.ListAll',
  'Subnets.Get',
  'Token',
])('sends %s while observing', async (action) => expect(await isSent(action, true)).toBe(true));

it('lets only reads through to the cluster', async () => {
  let observing = true;
  const api = readOnlyWhile({ request: async (method) => method }, () => observing);
  expect(await api.request('GET', '/')).toBe('GET');
  for (const method of ['PATCH', 'POST', 'PUT', 'DELETE'])
    await expect(api.request(method, '/')).rejects.toThrow('observe-only');
  observing = false;
  expect(await api.request('PATCH', '/')).toBe('PATCH');
});
