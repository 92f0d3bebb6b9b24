import type { ServiceImplementation } from 'nice-grpc';
import { pastCheckpoints } from '../../../libs/checkpoints/read.js';
import { publishRefusal, refusalRecorder } from '../../../libs/eventlog/refused-writes.js';
import { messageAfter, type ScanRange, scan } from '../../../libs/eventlog/scan.js';
import { LOG, streamInfo } from '../../../libs/eventlog/streams.js';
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

/** NATS searches by when it stored a commit, and after a restore it has stored them all at once. */
async function narrowed(range: ScanRange, { bus, fleet }: CommandPorts): Promise<ScanRange> {
  const { subject, since } = range;
  if (!since) return range;
  const after = (await pastCheckpoints(bus, fleet)).findLast(({ time }) => time < since)?.sequence;
  const next = after === undefined ? null : await messageAfter(bus, LOG, after - 1);
  return next && next.time.getTime() >= since ? { subject, after } : range;
}

export function auditService(ports: CommandPorts): ServiceImplementation<AuditDefinition> {
  const { bus, fleet, upToDate } = ports;
  const sources: TrailSources = {
    ...lineageSources(bus, fleet),
    async *scan(stream, range) {
      yield* scan(bus, stream, stream === LOG ? await narrowed(range, ports) : range);
    },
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
