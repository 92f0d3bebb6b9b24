// A cluster that has lost one server works as before, so nothing else would show that the next loss stops it.
import type { JetStreamManager, PeerInfo } from '@nats-io/jetstream';
import { millis } from '@nats-io/transport-node';
import type { Logger } from '../service/logger.js';
import { LOG, streamInfo } from './streams.js';

const LOOK_EVERY_MS = 60_000;
/** A server answers its leader every second, also while it catches up. */
const SILENCE_MS = 10_000;

/** `active` is the time since the leader last heard from it, and 0 if it never has. */
export const isSilent = ({ current, active }: PeerInfo) =>
  !current && (!active || millis(active) > SILENCE_MS);

export function warnOfSilentServers(
  bus: { manager: JetStreamManager; log: Logger; closed: AbortSignal },
  everyMs = LOOK_EVERY_MS,
): void {
  const timer = setInterval(async () => {
    const info = await streamInfo(bus.manager, LOG).catch(() => undefined);
    for (const { name } of info?.cluster?.replicas?.filter(isSilent) ?? [])
      bus.log.warn(`the NATS server ${name} is not keeping its copy of ${LOG}; start or restart it`);
  }, everyMs).unref();
  bus.closed.addEventListener('abort', () => clearInterval(timer));
}
