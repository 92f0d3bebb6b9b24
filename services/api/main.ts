import { joinBus, NATS, persist } from '../../libs/eventlog/bus.js';
import { ConsumerLag } from '../../libs/eventlog/lag.js';
import { refusalRecorder } from '../../libs/eventlog/refused-writes.js';
import { LOG, streamInfo } from '../../libs/eventlog/streams.js';
import { AuditDefinition } from '../../libs/gen/drover/v1/audit.js';
import { ObjectsDefinition } from '../../libs/gen/drover/v1/objects.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import { apiSettings } from '../../libs/service/catalog.js';
import { apiTlsDir, readCredential } from '../../libs/service/data-dir.js';
import { connectGrpc, peerAccess } from '../../libs/service/grpc-client.js';
import { API_RELAY } from '../../libs/service/grpc-metadata.js';
import { serveGrpc } from '../../libs/service/grpc-server.js';
import { keepHeapSmall } from '../../libs/service/heap.js';
import { serveHttp } from '../../libs/service/http.js';
import { Readiness } from '../../libs/service/readiness.js';
import { runService } from '../../libs/service/run-service.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { proxiedUser } from './access/front-proxy.js';
import { clusterReview } from './access/reviews.js';
import { tokenReader } from './access/tokens.js';
import { Trust } from './access/trust.js';
import { catchUp, probeLog } from './catch-up.js';
import { followWithCheckpoints } from './checkpoints.js';
import { serveConsole } from './console/serve.js';
import { Trend } from './console/trend.js';
import { writeEventsToCluster } from './events/cluster-writer.js';
import { AGE_EVERY_MS, Projection } from './projection/projection.js';
import { WATCH_LIMITS } from './read/watch.js';
import { apiSeries } from './series.js';
import { apiServer } from './server.js';

const REPLAY = 'the replay of the log';

runService('api', apiSettings, async (service) => {
  const { settings, dataDir, log, stopping } = service;
  if (settings.apiAggregated && !settings.kubeconfig)
    throw new UserError('DROVER_API_AGGREGATED (--api-aggregated) needs a cluster: give --kubeconfig');
  const kube = settings.apiAggregated
    ? await openKubeApi(settings.kubeconfig, settings.clusterTimeout)
    : undefined;
  const trust = new Trust(settings.apiTlsDir || apiTlsDir(dataDir), kube);
  const tokenUser = tokenReader({
    admin: readCredential(dataDir, 'api-token'),
    viewer: readCredential(dataDir, 'api-viewer-token'),
  });

  const readiness = new Readiness(NATS, REPLAY);
  const [series, lag] = [apiSeries(), new ConsumerLag()];
  let damage = (): string | undefined => undefined;
  await serveHttp(service, {
    readiness,
    damage: () => damage(),
    ownMetrics: async () => `${await lag.metrics()}\n${await series.registry.metrics()}`,
  });
  await serveGrpc(service, readiness);
  const bus = await joinBus(service, readiness);
  const peer = {
    ...peerAccess(service),
    address: settings.controller,
    deadlineMs: 30_000,
    connectMs: 10_000,
  };
  const controller = connectGrpc(ObjectsDefinition, { ...peer, actor: API_RELAY });
  service.onStop(controller.close);
  const audit = connectGrpc(AuditDefinition, peer);
  service.onStop(audit.close);

  const { state } = await persist(bus, 'read the end of the log', () => streamInfo(bus.manager, LOG));
  const projection = new Projection(state.last_seq);
  damage = () => projection.fleet.losses.report;
  const trend = new Trend(projection.fleet);
  const { commits, checkpoints } = followWithCheckpoints(bus, projection, trend, state.last_seq);
  lag.watchFollower(bus, LOG, service.name, commits);
  await commits.catchUp();

  const early = new WeakSet<object>();
  const app = apiServer(
    {
      projection,
      objects: controller.client,
      catchUp: () => catchUp(commits, readiness),
      readiness,
      authenticate: (request) =>
        (trust.proxy && proxiedUser(request, trust.proxy)) ?? tokenUser(request.headers.authorization),
      canAuthenticate: ({ socket }) => !trust.undecided && !early.has(socket),
      review: kube && clusterReview(kube),
      allowNamespaceDeletion: settings.apiAllowNamespaceDeletion,
      watchLimits: WATCH_LIMITS,
      series,
      log,
      recordRefusal: refusalRecorder(
        (refusal) => audit.client.recordRefusal({ refusal }),
        (error) => log.warn(`cannot record a refused write: ${messageOf(error)}`),
      ),
    },
    trust.tlsOptions,
  );
  // A connection is judged once, as it opens.
  app.server.on('secureConnection', (socket) => trust.undecided && early.add(socket));
  await app.listen(settings.apiListen);
  service.onStop(() => app.close());
  await serveConsole(service, {
    bus,
    fleet: projection.fleet,
    trend,
    trust,
    catchUp: () => catchUp(commits, readiness),
    isApiToken: (header) => tokenUser(header) !== undefined,
  });
  void keepHeapSmall(() => projection.fleet.count('Machine'), service.stopping);
  readiness.set(REPLAY, true);

  setInterval(() => projection.age(), AGE_EVERY_MS).unref();
  checkpoints.start();
  void probeLog(commits, readiness, stopping);
  void trust.keepFresh(app.server, log, stopping);
  if (!kube) return;
  void writeEventsToCluster({
    events: projection.events.collection,
    kube,
    observing: () => settings.observeOnly || isObserveOnly(projection.fleet),
    count: (outcome) => series.clusterEvents.inc({ outcome }),
    log,
    stopping,
  });
});
