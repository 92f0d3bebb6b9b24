import { checkpointToResume } from '../../libs/checkpoints/read.js';
import { joinBus, NATS } from '../../libs/eventlog/bus.js';
import { followCalls } from '../../libs/eventlog/calls.js';
import { ConsumerLag } from '../../libs/eventlog/lag.js';
import { followLog } from '../../libs/eventlog/replay.js';
import { CALLS, LOG, WAKE } from '../../libs/eventlog/streams.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { metricsSettings } from '../../libs/service/catalog.js';
import { optimizeOnlyHotCode } from '../../libs/service/compiler.js';
import { serveGrpc } from '../../libs/service/grpc-server.js';
import { keepHeapSmall } from '../../libs/service/heap.js';
import { serveHttp } from '../../libs/service/http.js';
import { Readiness } from '../../libs/service/readiness.js';
import { runService } from '../../libs/service/run-service.js';
import { joinClock } from '../../libs/timekeeping/join.js';
import { backupSeries } from './backup-series.js';
import { blockedSeries } from './blocked-series.js';
import { belongsTo, Checkpoint } from './checkpoint.js';
import { clusterSeries } from './cluster-series.js';
import { costSeries } from './cost-series.js';
import { render } from './family.js';
import { fleetSeries } from './fleet-series.js';
import { logSeries } from './log-series.js';
import { networkSeries } from './network-series.js';
import { overdueSeries } from './overdue-series.js';
import { oversightSeries } from './oversight-series.js';
import { removalSeries } from './removal-series.js';
import { countCall, countCommit, emptyTally, expire } from './tally.js';
import { tallySeries } from './tally-series.js';

const REPLAY = 'the replay of the streams';
/** In place of the retention, where thousands have gone. Prometheus has had several scrapes by then. */
const BRIEF_RETENTION_MS = 60_000;

runService('metrics', metricsSettings, async (service) => {
  const readiness = new Readiness(NATS, REPLAY);
  // Counters that are still being replayed would seem to have gone down, so none is served until then.
  let scrape: (() => Promise<string>) | undefined;
  const fleet = new Fleet();
  await serveHttp(service, {
    readiness,
    damage: () => fleet.losses.report,
    ownMetrics: async () => scrape?.(),
  });
  await serveGrpc(service, readiness);
  const bus = await joinBus(service, readiness);

  const checkpoint = await Checkpoint.open(bus);
  const [saved, fresh] = [await checkpoint.load(), emptyTally()];
  const { clock, timekeeper } = await joinClock(bus, fleet);
  // Only the end of the replay tells whether the checkpoint is of this log and epoch.
  let counting = [saved, fresh];
  // A commit that the fleet's checkpoint includes is never counted, so the counters must have it already.
  const findCheckpoint = () =>
    checkpointToResume(bus, 'machine-controller', (all) =>
      all.filter(({ logId, sequence }) => logId === saved.log?.logId && sequence <= saved.logSequence),
    );
  const commits = followLog(
    bus,
    (stored) => {
      const change = fleet.apply(stored);
      timekeeper.committed(change);
      for (const each of counting) countCommit(each, change);
    },
    { findCheckpoint },
  );
  await commits.catchUp();
  void timekeeper.run(service.stopping);
  const tally = belongsTo(saved, fleet.log()) ? saved : fresh;
  counting = [tally];
  const calls = followCalls(bus, tally.callsSequence, (call, sequence) =>
    countCall(tally, call, sequence, fleet),
  );
  await calls.catchUp();

  const lag = new ConsumerLag();
  lag.watchFollower(bus, LOG, service.name, commits);
  lag.watchFollower(bus, CALLS, service.name, calls);
  // Read from here, so that it shows while the controller is down.
  lag.watchDurable(bus, WAKE, 'machine-controller');

  const liveTally = () => {
    expire(tally, fleet, clock.now() - service.settings.metricsRetention, clock.now() - BRIEF_RETENTION_MS);
    return tally;
  };
  // The last checkpoint may be all that tells of a lost end.
  const save = () =>
    readiness.ready && fleet.losses.unrecorded.length === 0 && checkpoint.save(liveTally(), fleet.log());
  const keepSaving = () => {
    void save();
    timer = setTimeout(keepSaving, checkpoint.restMs);
  };
  let timer = setTimeout(keepSaving, checkpoint.restMs);
  service.onStop(() => {
    clearTimeout(timer);
    return save();
  });
  const families = () => [
    ...fleetSeries(fleet, readiness.ready),
    ...clusterSeries(fleet),
    ...networkSeries(fleet),
    ...costSeries(fleet),
    ...oversightSeries(fleet),
    blockedSeries(fleet),
    ...removalSeries(fleet, tally, clock.now()),
    ...overdueSeries(fleet, clock.now()),
    ...tallySeries(liveTally()),
  ];
  scrape = async () => {
    const [lags, ofLog, ofBackups] = await Promise.all([
      lag.metrics(),
      logSeries(bus, fleet),
      // The host's clock names the files.
      backupSeries(service.settings, fleet.log(), Date.now()),
    ]);
    return `${lags}\n${await render([...families(), ...ofLog, ...ofBackups])}`;
  };
  void keepHeapSmall(() => fleet.count('Machine'), service.stopping);
  optimizeOnlyHotCode();
  readiness.set(REPLAY, true);
});
