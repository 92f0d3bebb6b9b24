// A set of 5 is scaled to 50,000 by mistake, and back once all of them exist. The cloud has its real limits.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { machineSet, startStack } from '../support/index.js';
import { REAL_CLOUD, REAL_DELAYS, report } from './figures.js';
import { sized } from './size.js';
import { usageOf, watchEvents } from './watch.js';

const [MEANT, TYPED] = [5, sized(50_000, 50)];
const SERVICES = ['machine-controller', 'aws-actuator', 'api', 'metrics', 'autoscaler'];

it('a mistyped scale', async () => {
  const stack = await startStack({
    simulator: REAL_CLOUD,
    also: ['api', 'autoscaler'],
    env: sized(REAL_DELAYS, {}),
  });
  onTestFinished(stack.stop);
  const sizes = () =>
    Promise.all(SERVICES.map(async (service) => (await usageOf(stack, service)).residentMb));
  const untilEvents = watchEvents(stack);
  await stack.apply(machineSet('pool', { replicas: MEANT }));
  await untilEvents('instanceLaunched', MEANT);
  const before = await sizes();
  await stack.scale('pool', TYPED);
  await untilEvents('objectCreated', TYPED + 1);
  const [atWorst, launched] = [await sizes(), (await stack.cloud.instances()).length];

  const correctedAt = Date.now();
  await stack.scale('pool', MEANT);
  const secondsTo = async (type) => ((await untilEvents(type, TYPED - MEANT)) - correctedAt) / 1000;
  const [deleting, gone] = [await secondsTo('deletionRequested'), await secondsTo('objectRemoved')];
  expect(await stack.cloud.liveInstances()).toHaveLength(MEANT);
  report({
    measure: 'A scale to 50,000 is corrected: until every surplus Machine is being deleted',
    value: deleting,
    unit: 's',
    beside: `all gone after ${gone.toFixed(0)} s; ${launched} VMs launched before it, ${(await stack.cloud.instances()).length - launched} after`,
  });

  await sleep(sized(125_000, 0));
  for (const [index, after] of (await sizes()).entries())
    report({
      measure: `Two minutes after they have gone: the RSS that ${SERVICES[index]} has gained`,
      value: after - before[index],
      unit: 'MB',
      atMost: 50,
      beside: `${before[index].toFixed(0)} MB before, ${atWorst[index].toFixed(0)} MB with 50,000, ${after.toFixed(0)} MB after`,
    });
});
