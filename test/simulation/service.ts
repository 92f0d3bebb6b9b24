import { appender } from '../../libs/eventlog/append.js';
import { readOnlyWhile } from '../../libs/kube/read-only.js';
import { type Change, Fleet } from '../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import { SteadyClock } from '../../libs/timekeeping/steady-clock.js';
import { Timekeeper } from '../../libs/timekeeping/timekeeper.js';
import { SHELVE_EVERY } from './checks/checkpoints.js';
import { Follower } from './follower.js';
import { connect } from './kubernetes/connection.js';
import type { System } from './run.js';
import type { Process } from './scheduler.js';
import { uncaught } from './supervisor.js';

/** What the controller's and the autoscaler's `main.ts` both set up: the clock, the log and the cluster. */
export async function joinServices(
  { world, clocks, log, cluster }: Pick<System, 'world' | 'clocks' | 'log' | 'cluster'>,
  process: Process,
  committed: (change: Change) => void,
) {
  const fleet = new Fleet(SHELVE_EVERY);
  const bus = log.busOf(process);
  const clock = new SteadyClock({
    now: () => clocks.timeOn(process.name),
    elapsed: process.now,
    sleep: process.sleep,
  });
  const readServer = () => log.readServer(process);
  const timekeeper = new Timekeeper({ clock, fleet, readServer, log: bus.log });
  await timekeeper.setClock();
  const projection = new Follower(world, log, process, (stored) => {
    const change = fleet.apply(stored);
    timekeeper.committed(change);
    committed(change);
  });
  const kube = cluster && readOnlyWhile(connect(world, cluster, process), () => isObserveOnly(fleet));
  return {
    bus,
    kube,
    ports: { fleet, clock, projection, append: appender(bus), newId: world.newId, log: bus.log },
    /** With clocks that are right it would only take up steps. */
    keepTime(corrector?) {
      if (world.features.clocks)
        timekeeper.run(bus.closed, corrector).catch((error) => uncaught(world, process, error));
    },
  };
}
