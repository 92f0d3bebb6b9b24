import { expect, it, onTestFinished } from 'vitest';
import { followLog } from '../../libs/eventlog/replay.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { CHURN, churn, FLEET, logState, outliveRetention, startNewFleet } from '../support/churn.js';
import { expectOneInstanceEach, metric } from '../support/fleet.js';
import { until } from '../support/index.js';

/** What has ended is held compressed, outside the heap. */
const endedBytes = (fleet: Fleet) => Buffer.concat([...fleet.save().shelf]).length;

it('after 20,000 Machines and the retention, the log is within twice the size of a new one', {
  timeout: 900_000,
}, async () => {
  const stack = await startNewFleet();
  onTestFinished(stack.stop);
  const fresh = await logState(stack);
  const fleet = new Fleet();
  const follower = followLog(stack.bus, (stored) => fleet.apply(stored));

  await churn(stack);
  await follower.catchUp();
  expect(fleet.image(0).graves).toHaveLength(CHURN);
  const [grown, heldBefore] = [await logState(stack), endedBytes(fleet)];

  await outliveRetention(stack);
  await follower.catchUp();
  const [compacted, heldAfter] = [await logState(stack), endedBytes(fleet)];
  console.log(
    `bytes: new ${fresh.bytes}, grown ${grown.bytes} in ${grown.messages} commits, compacted ${compacted.bytes}; ` +
      `a live follower held ${heldBefore} for what had ended, and then ${heldAfter}`,
  );
  expect(compacted.bytes).toBeLessThan(2 * fresh.bytes);
  expect(compacted.messages).toBeLessThan(fresh.messages);
  // The set still names the Machines of its last plan: what whole launches left over of the wave.
  expect(fleet.image(0).graves).toHaveLength(100);
  expect(heldAfter).toBeLessThan(heldBefore / 10);

  const provisioned = () =>
    metric(stack, 'mapi_machine_phase_transition_seconds_count', { phase: 'Provisioned' });
  await until('every Machine to be counted once', async () => (await provisioned()) === FLEET + CHURN);
  const machines = await stack.list('Machine');
  await stack.kill('machine-controller');
  await stack.kill('nats');
  await stack.start('nats');
  await stack.start('machine-controller');
  expect(await expectOneInstanceEach(stack, FLEET)).toEqual(machines);
  await stack.scale('pool', FLEET - 10);
  await expectOneInstanceEach(stack, FLEET - 10);
});
