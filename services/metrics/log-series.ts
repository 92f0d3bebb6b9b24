import type { Bus } from '../../libs/eventlog/bus.js';
import { inTime } from '../../libs/eventlog/lag.js';
import { LOG } from '../../libs/eventlog/streams.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { type Family, gauge } from './family.js';

/** A size that cannot be read now is left out, as are the times before the first compaction. */
export async function logSeries(bus: Bus, fleet: Fleet): Promise<Family[]> {
  const info = await inTime(() => bus.manager.streams.info(LOG)).catch(() => undefined);
  const single = (value: number | undefined) => (value === undefined ? [] : [{ labels: {}, value }]);
  const seconds = (time: number) => single(time > 0 ? time / 1000 : undefined);
  return [
    gauge('drover_log_bytes', 'Size of the commits and snapshots in the log', single(info?.state.bytes)),
    gauge('drover_log_messages', 'Messages in the log', single(info?.state.messages)),
    gauge(
      'drover_log_last_compaction_timestamp_seconds',
      'When the last snapshot was written',
      seconds(fleet.compactedAt),
    ),
    gauge(
      'drover_log_horizon_timestamp_seconds',
      'History up to this time has been compacted',
      seconds(fleet.horizon.time),
    ),
  ];
}
