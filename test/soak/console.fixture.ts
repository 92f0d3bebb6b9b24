// A data folder with a past, so that no test has to wait for one.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { natsStoreDir } from '../../cli/local/nats.js';
import { appender } from '../../libs/eventlog/append.js';
import { subjectOf } from '../../libs/eventlog/commits.js';
import { replayLog } from '../../libs/eventlog/replay.js';
import { LOG, streamInfo } from '../../libs/eventlog/streams.js';
import { withCleanups } from '../support/cleanups.js';
import { emptyFleet, untilMachines } from '../support/fleet.js';
import { machineSet, startStack, until } from '../support/index.js';
import { startNats } from '../support/nats.js';

const MINUTE = 60_000;

export const NIGHT_SET = { name: 'night-batch', replicas: 4 };

/** Runs a set for real, and writes its commits into `dataDir` as if it had run from 20 until 7 minutes ago. */
export async function recordPast(dataDir: string): Promise<void> {
  const recording = await withCleanups(async (onStop) => {
    const [stack, nats] = await Promise.all([startStack({ prices: true }), startNats()]);
    onStop(() => Promise.all([stack.stop(), nats.stop()]));
    await stack.apply(machineSet(NIGHT_SET.name, NIGHT_SET));
    await untilMachines(stack, NIGHT_SET.replicas);
    await until(
      'the prices',
      async () => JSON.parse((await stack.cli(['cost', '-o', 'json'])).stdout).total.hourly,
    );
    const whileItRan = await stack.logLength();
    await emptyFleet(stack);
    await stack.terminate('machine-controller');

    const bus = await nats.openBus();
    await bus.manager.streams.add((await streamInfo(stack.bus.manager, LOG)).config);
    const [append, heads] = [appender(bus), new Map()];
    for await (const { commit, sequence } of replayLog(stack.bus)) {
      const time = commit.time - (sequence <= whileItRan ? 20 : 7) * MINUTE;
      const subject = subjectOf(commit.object);
      heads.set(subject, await append({ ...commit, time }, commit.object, heads.get(subject) ?? 0));
    }
    await nats.terminate();
    cpSync(natsStoreDir(nats.dataDir), natsStoreDir(dataDir), { recursive: true });
    cpSync(join(stack.dataDir, 'mode'), join(dataDir, 'mode'));
    return {};
  });
  await recording.stop();
}
