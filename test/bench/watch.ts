import { setTimeout as sleep } from 'node:timers/promises';
import { followLog } from '../../libs/eventlog/replay.js';
import { CALLS, streamInfo } from '../../libs/eventlog/streams.js';
import { Lifecycle } from '../../libs/gen/drover/v1/cloud.js';
import { scrape } from '../support/samples.js';
import type { Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { sized } from './size.js';

/** Notes when each event reaches the log, which costs the services less than asking them. */
export function watchEvents(stack: Stack) {
  const times = new Map<string, number[]>();
  const timesOf = (type: string) => times.get(type) ?? times.set(type, []).get(type);
  followLog(stack.bus, ({ commit, storedAt }) => {
    for (const { kind } of commit.events) {
      const running =
        kind.$case === 'instanceObserved' && kind.value.instance.lifecycle === Lifecycle.RUNNING;
      timesOf(running ? 'running' : kind.$case).push(storedAt);
    }
  });
  /** Gives the time of the last. */
  return (type: string, count: number, timeoutMs = 300_000) =>
    until(`${count} of ${type}`, () => timesOf(type)[count - 1], { timeoutMs });
}

export async function usageOf(stack: Stack, service: string) {
  const samples = await scrape(`http://${stack.addresses[service].http}/metrics`);
  const read = (name: string) => samples.find((sample) => sample.name === name).value;
  return {
    cpuSeconds: read('process_cpu_seconds_total'),
    residentMb: read('process_resident_memory_bytes') / 1e6,
  };
}

/** Until the service has used less than a tenth of a core for two seconds. */
export async function untilAtRest(stack: Stack, service: string) {
  const spanMs = sized(2000, 200);
  await until(
    `${service} to come to rest`,
    async () => {
      const before = await usageOf(stack, service);
      await sleep(spanMs);
      return (await usageOf(stack, service)).cpuSeconds - before.cpuSeconds < 0.2;
    },
    { timeoutMs: 120_000 },
  );
}

/** Each Name tag on AWS takes a call, so the calls are counted first: that costs less than a list of the instances. */
export async function untilNamed(stack: Stack, instances: number) {
  const areNamed = async () =>
    (await streamInfo(stack.bus.manager, CALLS)).state.messages >= instances &&
    (await stack.cloud.instances()).every(({ tags }) => tags.Name);
  await until('the Name tags', areNamed, { timeoutMs: 600_000, intervalMs: sized(2000, 100) });
}
