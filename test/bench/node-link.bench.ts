// How long after a Node's creation its link is in the log, on the real control plane.

import { it, onTestFinished } from 'vitest';
import { followLog } from '../../libs/eventlog/replay.js';
import { untilMachines } from '../support/fleet.js';
import { machineSet, startStack, until } from '../support/index.js';
import { median, report } from './figures.js';
import { sized } from './size.js';

const NODES = sized(100, 2);

it('a Machine is linked within a second of its Node', { timeout: 180_000 }, async () => {
  const stack = await startStack({
    cluster: true,
    simulator: { joinNodes: false },
    env: { DROVER_RESYNC: '60s' },
  });
  onTestFinished(stack.stop);
  await stack.apply(machineSet('pool', { replicas: NODES }));
  const linkedAt = new Map();
  followLog(stack.bus, ({ commit }) => {
    if (commit.events.some(({ kind }) => kind.$case === 'nodeLinked'))
      linkedAt.set(commit.object.name, performance.now());
  });

  const delays = [];
  for (const { metadata, spec } of await untilMachines(stack, NODES)) {
    const sentAt = performance.now();
    const body = { metadata: { name: metadata.name }, spec: { providerID: spec.providerID } };
    await stack.cluster.api.request('POST', '/api/v1/nodes', { body });
    delays.push((await until('the link', () => linkedAt.get(metadata.name))) - sentAt);
  }
  report({
    measure: "A Node's creation to its link in the log, slowest",
    value: Math.max(...delays),
    unit: 'ms',
    atMost: 1000,
    beside: `median ${median(delays).toFixed(0)} ms, of ${NODES}`,
  });
});
