import type { Bus } from './bus.js';
import { LOG, streamInfo } from './streams.js';

/** The NATS server's clock. */
export async function serverTime({ manager }: Bus): Promise<number> {
  const { ts } = await streamInfo(manager, LOG);
  if (!ts) throw new Error('NATS did not tell the time');
  return Date.parse(ts);
}
