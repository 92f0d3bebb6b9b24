import { setTimeout as sleep } from 'node:timers/promises';
import { ServerError, Status } from 'nice-grpc';
import type { Bus } from '../../../libs/eventlog/bus.js';
import type { Readiness } from '../../../libs/service/readiness.js';
import type { Shell } from './shell.js';

/** Outlasts a NATS cluster's election, and ends before the deadlines of the API and the CLI. */
const CATCH_UP_LIMIT_MS = 15_000;

/** What each of the controller's gRPC services is built from. */
export interface CommandPorts extends Shell {
  bus: Bus;
  /** Refuses during an outage: a command taken then could take effect long after its sender has given up. */
  upToDate(): Promise<void>;
}

export function commandPorts(
  shell: Shell,
  bus: Bus,
  readiness: Readiness,
  limitMs = CATCH_UP_LIMIT_MS,
): CommandPorts {
  function waitingFor(what: string): ServerError {
    const { fault } = bus.store;
    return new ServerError(
      Status.UNAVAILABLE,
      `the controller is waiting for ${what}${fault ? `: ${fault}` : ''}`,
    );
  }

  async function upToDate(): Promise<void> {
    if (!readiness.ready) throw waitingFor(readiness.awaited.join(', '));
    // A server that has lost the rest of its cluster stays connected.
    const finished = new AbortController();
    const limit = sleep(limitMs, undefined, { signal: finished.signal }).then(() => {
      throw waitingFor(
        bus.connection.info?.cluster
          ? 'the log, which needs a majority of the NATS servers'
          : 'NATS, which does not answer',
      );
    });
    await Promise.race([shell.store.catchUp(), limit]).finally(() => finished.abort());
  }
  return { ...shell, bus, upToDate };
}
