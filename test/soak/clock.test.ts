import { expect, it, onTestFinished } from 'vitest';
import { shiftableClock } from '../support/clocks.js';
import { AWS } from '../support/clouds.js';
import { instanceIdOf } from '../support/fleet.js';
import { machine, startStack, until } from '../support/index.js';

it("a lasting step of the server's clock restarts the services, and a delay keeps the time that it had left", async () => {
  const [delay, step] = [60_000, 10_000];
  const clock = shiftableClock();
  const stack = await startStack({
    env: { ...clock.env, DROVER_PENDING_REQUEUE: `${delay}ms` },
    simulator: { pendingMs: 3_600_000 },
    also: ['autoscaler'],
  });
  onTestFinished(stack.stop);
  const appliedAt = Date.now();
  await stack.apply(machine('waiting'));
  const id = await until('the launch', async () => instanceIdOf(await stack.get('Machine', 'waiting')));
  // To a service, this is the same as a server whose clock is set forward.
  clock.suspend(step);

  const names = ['machine-controller', 'autoscaler', 'metrics'];
  await until('the services to end', () => names.every((name) => !stack.pid(name)), { timeoutMs: 90_000 });
  for (const name of names) expect(stack.logs(name)).toContain('clock was set forward by 10 s');
  await stack.start('machine-controller');

  const findLook = async () =>
    (await stack.cloud.requests({ action: AWS.actions.look })).find((request) => AWS.names(request, id));
  const waited = (await until('the look', findLook, { timeoutMs: 60_000 })).time - appliedAt;
  expect(waited).toBeGreaterThanOrEqual(delay + step - 100);
  expect(waited).toBeLessThan(delay + 2 * step);
}, 180_000);
