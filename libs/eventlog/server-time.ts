import type { Bus } from './bus.js';
import { LOG, streamInfo } from './streams.js';

export interface ServerReading {
  time: number;
  /** Of the log's last commit, as is `lastStoredAt`. */
  lastSequence: number;
  lastStoredAt: number;
}

/** The clock of the NATS server that leads the log. */
export async function readServerClock({ manager }: Bus): Promise<ServerReading> {
  const { ts, state } = await streamInfo(manager, LOG);
  if (!ts) throw new Error('NATS did not tell the time');
  return { time: Date.parse(ts), lastSequence: state.last_seq, lastStoredAt: Date.parse(state.last_ts) };
}
