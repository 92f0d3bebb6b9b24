import { ServerError, Status } from 'nice-grpc';
import type { Bus } from '../../../libs/eventlog/bus.js';
import type { Readiness } from '../../../libs/service/readiness.js';
import type { Shell } from '../core/shell.js';

/** What each of the controller's gRPC services is built from. */
export interface CommandPorts extends Shell {
  bus: Bus;
  /** Refuses during an outage: a command taken then could take effect long after its sender has given up. */
  upToDate(): Promise<void>;
}

export function commandPorts(shell: Shell, bus: Bus, readiness: Readiness): CommandPorts {
  async function upToDate(): Promise<void> {
    if (!readiness.ready) {
      throw new ServerError(
        Status.UNAVAILABLE,
        `the controller is waiting for ${readiness.awaited.join(', ')}`,
      );
    }
    await shell.store.catchUp();
  }
  return { ...shell, bus, upToDate };
}
