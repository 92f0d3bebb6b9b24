import type { ServiceImplementation } from 'nice-grpc';
import { publishRefusal, refusalRecorder } from '../../../libs/eventlog/refused-writes.js';
import { scan } from '../../../libs/eventlog/scan.js';
import { streamInfo } from '../../../libs/eventlog/streams.js';
import type { AuditDefinition, RefusedWrite } from '../../../libs/gen/drover/v1/audit.js';
import { messageOf, required } from '../../../libs/util/errors.js';
import { lineageSources } from '../archive/lineage.js';
import type { CommandPorts } from '../shell/command-ports.js';
import { listEvents, type TrailSources } from './trail.js';

async function keep({ bus, clock, log }: CommandPorts, refusal: RefusedWrite): Promise<void> {
  const { actor, verb, object, omitted, message } = refusal;
  log.info({ actor, verb, ...object, omitted: omitted || undefined, why: message }, 'refused a write');
  await publishRefusal(bus, { ...refusal, time: clock.now() });
}

export function recorderOf(ports: CommandPorts) {
  return refusalRecorder(
    (refusal) => keep(ports, refusal),
    (error) => ports.log.warn(`cannot record a refused write: ${messageOf(error)}`),
  );
}

export function auditService(ports: CommandPorts): ServiceImplementation<AuditDefinition> {
  const { bus, fleet, upToDate } = ports;
  const sources: TrailSources = {
    ...lineageSources(bus, fleet),
    scan: (stream, range) => scan(bus, stream, range),
    endOf: async (stream) => (await streamInfo(bus.manager, stream)).state.last_seq,
  };
  return {
    async *listEvents(request) {
      await upToDate();
      yield* listEvents(request, sources);
    },

    async recordRefusal({ refusal }) {
      await keep(ports, required(refusal, 'the refusal'));
      return {};
    },
  };
}
