import { ServerError, type ServiceImplementation, Status } from 'nice-grpc';
import pLimit from 'p-limit';
import { LOG, streamInfo } from '../../../libs/eventlog/streams.js';
import type { OversightDefinition } from '../../../libs/gen/drover/v1/oversight.js';
import { describeError } from '../../../libs/model/common/failures.js';
import { modeOf } from '../../../libs/model/fleet/mode.js';
import { accountKey } from '../../../libs/model/machine/account.js';
import { actorOf } from '../../../libs/service/grpc-server.js';
import { chunks } from '../../../libs/util/collections.js';
import { listingsForInventory } from '../account/listings.js';
import { reasonToObserve } from '../observe-only/mode.js';
import type { ModeMonitor } from '../observe-only/monitor.js';
import { runReview } from '../restore/confirmer.js';
import { needsRepair } from '../restore/damage.js';
import type { CommandPorts } from '../shell/command-ports.js';
import { takeInventory } from '../strays/inventory.js';
import { unavailable } from './requests.js';

const PAGE_SIZE = 1000;
const NO_ACCOUNT =
  'no account was searched for strays, since no Machine or MachineSet names one; apply a set, even with 0 replicas, for each account and region';

export function oversightService(
  ports: CommandPorts,
  monitor: ModeMonitor,
): ServiceImplementation<OversightDefinition> {
  const { fleet, store, upToDate } = ports;
  // Two confirmations at once could give one instance to two Machines.
  const inTurn = pLimit(1);
  const repairIsDue = async () =>
    needsRepair(fleet, Date.parse((await streamInfo(ports.bus.manager, LOG).catch(unavailable)).created));
  return {
    async *listWithheld() {
      await upToDate();
      const [reason, all] = [reasonToObserve(fleet), monitor.report.current()];
      yield { reason, needsRepair: await repairIsDue() };
      for (const withheld of chunks(all, PAGE_SIZE)) yield { reason, withheld };
    },

    async *listStrays() {
      await upToDate();
      const world = store.world();
      const listings = listingsForInventory(world, monitor.strays.departures.recent(world));
      if (listings.size === 0) yield { failures: [NO_ACCOUNT] };
      const { reads, failures } = await takeInventory(ports, monitor.strays, [...listings.values()]).catch(
        unavailable,
      );
      const warnings = reads.flatMap(({ account, seen: { loosePartsError: error } }) =>
        error ? `the disks of ${accountKey(account)} were not checked: ${describeError(error)}` : [],
      );
      yield { failures: failures.map(({ message }) => message), warnings };
      // Two sets of credentials can see the same resource.
      const byId = new Map(reads.flatMap(({ strays }) => strays).map((stray) => [stray.id, stray]));
      for (const strays of chunks([...byId.values()], PAGE_SIZE)) yield { strays };
    },

    async *reviewRestore({ confirm }, context) {
      await upToDate();
      const { differences, pending, obstacles, ...reviewed } = await inTurn(() => {
        const { restore } = modeOf(fleet);
        if (!restore || restore.confirmed)
          throw new ServerError(
            Status.FAILED_PRECONDITION,
            fleet.losses.report
              ? `${fleet.losses.report}, and NATS has not stored that. If this lasts, stop Drover and run "drover restore --repair"`
              : 'no restore awaits confirmation',
          );
        return runReview(ports, monitor, restore, confirm ? actorOf(context) : undefined).catch(unavailable);
      });
      const facts = { ...reviewed, needsRepair: await repairIsDue() };
      yield { ...facts, obstacles };
      for (const page of chunks(differences, PAGE_SIZE)) yield { ...facts, differences: page };
      for (const page of chunks(pending, PAGE_SIZE)) yield { ...facts, pending: page };
    },
  };
}
