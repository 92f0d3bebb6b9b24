// A month of churn in a large fleet. The live Machines are real, and so are a few that come and go. The
// commits of those are appended again and again under new ids, since the simulator would take hours.
import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { natsConfigFile } from '../../cli/local/nats.js';
import { decodeCommit, subjectOf } from '../../libs/eventlog/commits.js';
import { scan } from '../../libs/eventlog/scan.js';
import { FLEET_CHECKPOINTS, LOG, LOG_END, unlessMissing } from '../../libs/eventlog/streams.js';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { machineSet } from './manifests.js';
import { type Stack, startStack } from './stack.js';
import { until } from './until.js';

/** Just inside the default retention. */
export const MONTH_MS = 29.9 * 24 * 3_600_000;
/** The sizes of the launches that come and go. */
const WAVES = [1, 4, 20];
const IN_FLIGHT = 2000;
const PATIENCE = { timeoutMs: 600_000, intervalMs: 250 };
const ID = /(churn-[a-z0-9]{5}|i-[0-9a-f]{17}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/;

interface Size {
  machines: number;
  commits: number;
  /** About so many of the last commits wait for `appendRest`. */
  heldBack?: number;
}

/**
 * Gives a stack whose log has that many commits, spread evenly over the month up to now. The set `pool`
 * has the live Machines, and `churn` had the others. The controller and the metrics are left stopped.
 */
export async function startLongLog(size: Size, env = {}) {
  const stack = await startStack({
    env: { DROVER_AWS_RATE_SCALE: '1000', DROVER_LOG_LEVEL: 'warn', ...env },
  });
  try {
    await Promise.all([stack.terminate('metrics'), stack.terminate('machine-controller')]);
    const appendRest = await withoutSyncing(stack, () => seed(stack, size));
    return { ...stack, appendRest: () => withoutSyncing(stack, appendRest) };
  } catch (error) {
    await stack.stop();
    throw error;
  }
}

async function withoutSyncing<Result>(stack: Stack, work: () => Promise<Result>): Promise<Result> {
  const file = natsConfigFile(stack.dataDir);
  const config = readFileSync(file, 'utf8');
  const restartWith = async (text: string) => {
    await stack.terminate('nats');
    writeFileSync(file, text);
    await Promise.all([stack.start('nats'), new Promise<void>((resolve) => stack.bus.onReconnect(resolve))]);
  };
  await restartWith(config.replace('sync_interval: always,', ''));
  const result = await work();
  await restartWith(config);
  return result;
}

async function seed(stack: Stack, { machines, commits: total, heldBack = 0 }: Size) {
  await stack.start('machine-controller', {
    DROVER_PENDING_REQUEUE: machines > 1000 ? '2s' : '200ms',
    DROVER_LOG_LEVEL: 'warn',
  });
  const resize = async (name: string, replicas: number) => {
    await stack.apply(machineSet(name, { replicas }));
    await until(`${replicas} Machines in ${name}`, () => hasSettled(stack, name, replicas), PATIENCE);
  };
  // The first wave also writes what a set needs only once.
  for (const replicas of [1, 0]) await resize('churn', replicas);
  const roundBegins = await stack.logLength();
  for (const wave of WAVES) for (const replicas of [wave, 0]) await resize('churn', replicas);
  const roundEnds = await stack.logLength();
  await resize('pool', machines);
  await stack.terminate('machine-controller');

  const real = [];
  for await (const { seq, data } of scan(stack.bus, LOG))
    real.push(patternOf(decodeCommit(data, seq).commit));
  const lasting = new Set(real.slice(0, roundBegins).flatMap(({ data }) => data));
  const round = real.slice(roundBegins, roundEnds);
  const rounds = Math.max(0, Math.ceil((total - real.length) / round.length));
  const append = await startAnew(stack, real.length + rounds * round.length);
  await append(real.map((pattern) => [pattern, (id) => id]));
  const newId = idMaker();
  function* copies(count: number) {
    for (let copy = 0; copy < count; copy++) {
      const ids = new Map<string, string>();
      const rename = (id: string) => (lasting.has(id) ? id : (ids.get(id) ?? ids.set(id, newId(id)).get(id)));
      for (const pattern of round) yield [pattern, rename];
    }
  }
  const later = Math.floor(heldBack / round.length);
  await append(copies(rounds - later));
  return () => append(copies(later));
}

/** Whether the set has that many Machines, each with an instance that was seen running. */
async function hasSettled(stack: Stack, set: string, replicas: number): Promise<boolean> {
  const before = await stack.logLength();
  if ((await stack.get('MachineSet', set)).status?.replicas !== replicas) return false;
  await new Promise((resolve) => setTimeout(resolve, replicas > 1000 ? 2000 : 100));
  if ((await stack.logLength()) !== before) return false;
  const own = (await stack.list('Machine')).filter(({ metadata }) => metadata.name.startsWith(`${set}-`));
  return (
    own.length === replicas && own.every(({ status }) => status.providerStatus?.instanceState === 'running')
  );
}

/** The subject and the bytes, without a time and a basis, cut so that every second piece is an id. */
function patternOf(commit: Commit) {
  const bytes = Commit.encode({ ...commit, time: 0, basis: undefined }).finish();
  return {
    subject: subjectOf(commit.object).split(ID),
    data: Buffer.from(bytes).toString('latin1').split(ID),
  };
}

/** Each substitute is as long as its original, so the bytes stay valid protobuf. */
function idMaker() {
  let names = 0;
  return (id: string) => {
    if (id.startsWith('i-')) return `i-${randomBytes(9).toString('hex').slice(1)}`;
    if (!id.startsWith('churn-')) return randomUUID();
    // Scattered, never the same twice, and with a vowel, which no generated name has.
    return `churn-a${((++names * 1_000_003) % 36 ** 4).toString(36).padStart(4, '0')}`;
  };
}

/** Empties the log, and gives the function that appends its `count` commits. */
async function startAnew(stack: Stack, count: number) {
  const { manager, connection } = stack.bus;
  const { config } = await manager.streams.info(LOG);
  await manager.streams.delete(LOG);
  await manager.streams.delete(FLEET_CHECKPOINTS).catch(unlessMissing);
  await manager.streams.purge(LOG_END);
  await manager.streams.add(config);
  const begins = Date.now() - MONTH_MS;
  let appended = 0;
  return async (commits: Iterable<unknown[]>) => {
    let basis = await stack.logLength();
    const untilStored = () =>
      until('the commits', async () => (await stack.logLength()) === basis, { ...PATIENCE, intervalMs: 2 });
    for (const [{ subject, data }, rename] of commits) {
      const fill = (pieces: string[]) => pieces.map((piece, at) => (at % 2 ? rename(piece) : piece)).join('');
      const time = Math.round(begins + (MONTH_MS * ++appended) / count);
      // Protobuf merges messages that are joined.
      const dates = Commit.encode(Commit.create({ time, basis })).finish();
      connection.publish(fill(subject), Buffer.concat([Buffer.from(fill(data), 'latin1'), dates]));
      if (++basis % IN_FLIGHT === 0) await untilStored();
    }
    await untilStored();
  };
}
