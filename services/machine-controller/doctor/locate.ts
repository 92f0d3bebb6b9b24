// What the clouds show of Machines' VMs at this moment.
import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import { Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { Location } from '../../../libs/gen/drover/v1/doctor.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { chunks, groupBy } from '../../../libs/util/collections.js';
import { isEnding } from '../launch/sweep.js';
import { instanceRefOf, outcomesOf } from '../machine/observer.js';
import type { Cloud } from '../shell/cloud.js';

export async function* locate(machines: Machine[], cloud: Cloud): AsyncGenerator<Location> {
  const byAccount = groupBy(
    machines.filter(({ vm }) => vm),
    (machine) => accountKey(accountOf(machine)),
  );
  for (const group of byAccount.values()) {
    for (const batch of chunks(group, MAX_OBJECTS_PER_MESSAGE)) {
      const { sightingOf, errorOf } = outcomesOf(
        await cloud.call(accountOf(group[0]), Purpose.PLAN, (actuator, scope) =>
          actuator.describe({ scope, instances: batch.map(instanceRefOf) }),
        ),
      );
      for (const machine of batch) {
        const { instance, name } = sightingOf(machine) ?? {};
        const exists = instance !== undefined && !isEnding(instance);
        yield Location.create({ machine: machine.ref, exists, name, error: errorOf(machine) });
      }
    }
  }
}
