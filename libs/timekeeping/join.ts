import { type Bus, persist } from '../eventlog/bus.js';
import { readServerClock } from '../eventlog/server-time.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { SteadyClock } from './steady-clock.js';
import { Timekeeper } from './timekeeper.js';

/** The clock for a service that decides on the log's times. */
export async function joinClock(
  bus: Bus,
  fleet: Fleet,
): Promise<{ clock: SteadyClock; timekeeper: Timekeeper }> {
  const clock = new SteadyClock();
  const timekeeper = new Timekeeper({
    clock,
    fleet,
    readServer: () => persist(bus, "read the server's clock", () => readServerClock(bus)),
    log: bus.log,
  });
  await timekeeper.setClock();
  return { clock, timekeeper };
}
