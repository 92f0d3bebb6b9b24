// A fleet of 100 in which 20,000 Machines have come and gone.
import { createHash } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeCommit, subjectOf } from '../../libs/eventlog/commits.js';
import { scan } from '../../libs/eventlog/scan.js';
import { LOG } from '../../libs/eventlog/streams.js';
import { chunks } from '../../libs/util/collections.js';
import { untilMachines } from './fleet.js';
import { machineSet } from './manifests.js';
import { type Stack, startStack } from './stack.js';
import { until } from './until.js';

export const FLEET = 100;
export const CHURN = 20_000;
export const WAVE = 500;
const PATIENCE = { timeoutMs: 240_000, intervalMs: 250 };

export const logState = async (stack: Stack) => (await stack.bus.manager.streams.info(LOG)).state;

export function bytesOnDisk({ dataDir }: Stack): number {
  const folder = join(dataDir, 'nats/jetstream/$G/streams', LOG, 'msgs');
  const sizeOf = (name: string) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(folder).reduce((sum, name) => sum + sizeOf(name), 0);
}

export async function startNewFleet(machines = FLEET): Promise<Stack> {
  const stack = await startStack({ env: { DROVER_AWS_RATE_SCALE: '100', DROVER_LOG_LEVEL: 'warn' } });
  await resize(stack, machines);
  return stack;
}

async function resize(stack: Stack, replicas: number): Promise<void> {
  await stack.apply(machineSet('pool', { replicas, spec: { deletePolicy: 'Newest' } }));
  await untilMachines(stack, replicas, 'Provisioned', PATIENCE.timeoutMs);
}

/**
 * One wave really comes and goes. Its commits are then appended again under other names and ids,
 * since the simulator would take many minutes for the rest. Leaves the controller stopped.
 */
export async function churn(stack: Stack, size = { fleet: FLEET, wave: WAVE, churn: CHURN }): Promise<void> {
  const start = await stack.logLength();
  await resize(stack, size.fleet + size.wave);
  await resize(stack, size.fleet);
  await stack.terminate('machine-controller');

  const commits = [];
  for await (const { seq, data } of scan(stack.bus, LOG))
    if (seq > start)
      commits.push({ ...decodeCommit(data, seq).commit, text: Buffer.from(data).toString('latin1') });
  const born = commits.filter(({ events }) => /^(objectCreated|launchSealed)$/.test(events[0].kind.$case));
  const uids = new Set(born.map(({ object }) => object.uid));
  const numbers = new Map(born.map(({ object }, index) => [object.name, index]));
  const wave = commits.filter(({ object }) => uids.has(object.uid));

  for (let copy = 1; copy < size.churn / size.wave; copy++) {
    // Each substitute is as long as its original, so the bytes stay valid protobuf.
    const rename = (text: string) =>
      text.replace(/pool-[a-z0-9]{5}|i-[0-9a-f]{17}|[0-9a-f]{8}-[0-9a-f-]{27}/g, (id) => {
        if (id.startsWith('pool-'))
          return `pool-a${(copy * 1000 + numbers.get(id)).toString(36).padStart(4, '0')}`;
        if (!id.startsWith('i-') && !uids.has(id)) return id;
        return id.slice(0, -12) + createHash('sha1').update(`${copy}${id}`).digest('hex').slice(0, 12);
      });
    for (const batch of chunks(wave, 500)) {
      await Promise.all(
        batch.map(({ object, text }) =>
          stack.bus.js.publish(rename(subjectOf(object)), Buffer.from(rename(text), 'latin1'), {
            timeout: 30_000,
          }),
        ),
      );
    }
  }
}

/** Starts the controller with a retention that all history has outlived, and waits for the purge. */
export async function outliveRetention(stack: Stack): Promise<void> {
  const end = await stack.logLength();
  await stack.start('machine-controller', { DROVER_HISTORY_RETENTION: '1s', DROVER_COMPACT_EVERY: '1s' });
  await until('the purge', async () => (await logState(stack)).first_seq > end, PATIENCE);
}
