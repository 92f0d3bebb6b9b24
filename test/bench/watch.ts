import { followLog } from '../../libs/eventlog/replay.js';
import { scrape } from '../support/samples.js';
import type { Stack } from '../support/stack.js';
import { until } from '../support/until.js';

/** Notes when each event reaches the log, which costs the services less than asking them. */
export function watchEvents(stack: Stack) {
  const times = new Map<string, number[]>();
  const timesOf = (type: string) => times.get(type) ?? times.set(type, []).get(type);
  followLog(stack.bus, ({ commit }) => {
    for (const { kind } of commit.events) {
      const running = kind.$case === 'instanceObserved' && kind.value.instance.state === 'running';
      timesOf(running ? 'running' : kind.$case).push(Date.now());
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
