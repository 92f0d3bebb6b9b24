import type { ServiceImplementation } from 'nice-grpc';
import type { DoctorDefinition } from '../../../libs/gen/drover/v1/doctor.js';
import { actorOf } from '../../../libs/service/grpc-server.js';
import { UserError } from '../../../libs/util/errors.js';
import { DryRun } from '../advice/plan/dry-run.js';
import { normalize, parseJson } from '../commands/requests.js';
import type { CommandPorts } from '../shell/command-ports.js';
import type { World } from '../shell/decision.js';
import { examine, type SetUp } from './examine.js';
import { locate } from './locate.js';
import { trial } from './trial.js';

export function doctorService(ports: CommandPorts, setUp: SetUp): ServiceImplementation<DoctorDefinition> {
  const { store, newId, upToDate } = ports;
  return {
    async *examine({ objectsJson }) {
      await upToDate();
      const world =
        objectsJson.length > 0 ? withApplied(objectsJson, new DryRun(store.world(), newId)) : store.world();
      for (const examined of await examine(world, ports, setUp)) yield { examined };
    },

    async *locate({ machines }) {
      await upToDate();
      const { fleet } = store.world();
      const known = machines.flatMap((ref) => fleet.machine(normalize(ref)) ?? []);
      for await (const location of locate(known, ports.cloud)) yield { location };
    },

    async *trial({ machineSet, timeoutMs }, context) {
      await upToDate();
      const order = {
        set: normalize(machineSet),
        timeoutMs,
        actor: actorOf(context),
        signal: context.signal,
      };
      for await (const examined of trial(ports, order)) yield { examined };
    },
  };
}

function withApplied(objectsJson: string[], run: DryRun): World {
  for (const json of objectsJson) {
    const { object, errors } = run.apply(parseJson(json), false);
    const [first] = errors;
    if (!first) continue;
    const what = object ? `${object.kind} "${object.name}"` : 'an object';
    throw new UserError(
      `${what} would be refused, as "drover plan" shows: ${first.path.join('.')}: ${first.message}`,
    );
  }
  return run.world;
}
