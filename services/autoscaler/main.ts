import { randomUUID } from 'node:crypto';
import { checkpointToResume } from '../../libs/checkpoints/read.js';
import { appender } from '../../libs/eventlog/append.js';
import { joinBus, NATS } from '../../libs/eventlog/bus.js';
import { answerController } from '../../libs/eventlog/cost-questions.js';
import { ConsumerLag } from '../../libs/eventlog/lag.js';
import { followLog } from '../../libs/eventlog/replay.js';
import { LOG } from '../../libs/eventlog/streams.js';
import { ScalingDefinition } from '../../libs/gen/drover/v1/scaling.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { readOnlyWhile } from '../../libs/kube/read-only.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import { autoscalerSettings } from '../../libs/service/catalog.js';
import { connectGrpc, peerAccess } from '../../libs/service/grpc-client.js';
import { serveGrpc } from '../../libs/service/grpc-server.js';
import { keepHeapSmall } from '../../libs/service/heap.js';
import { serveHttp } from '../../libs/service/http.js';
import { Readiness } from '../../libs/service/readiness.js';
import { runService } from '../../libs/service/run-service.js';
import { joinClock } from '../../libs/timekeeping/join.js';
import { monotonicClock } from '../../libs/util/clock.js';
import type { CostQuestion } from '../../libs/views/cost.js';
import { Autoscaler, SERVICE } from './autoscaler.js';
import { AutoscalerMetrics } from './metrics/metrics.js';
import { solverInThread } from './solver/thread.js';

const REPLAY = 'the replay of the log';

runService(SERVICE, autoscalerSettings, async (service) => {
  const { settings, log } = service;
  const readiness = new Readiness(NATS, REPLAY);
  const metrics = new AutoscalerMetrics();
  const lag = new ConsumerLag();
  const fleet = new Fleet();
  await serveHttp(service, {
    readiness,
    damage: () => fleet.losses.report,
    ownMetrics: async () => `${await lag.metrics()}\n${await metrics.render()}`,
  });
  await serveGrpc(service, readiness);
  const bus = await joinBus(service, readiness);
  const controller = connectGrpc(ScalingDefinition, {
    ...peerAccess(service),
    address: settings.controller,
    deadlineMs: 10_000,
    connectMs: 5000,
  });
  service.onStop(controller.close);
  const kube = settings.kubeconfig
    ? await openKubeApi(settings.kubeconfig, settings.clusterTimeout)
    : undefined;

  const { clock, timekeeper } = await joinClock(bus, fleet);
  const projection = followLog(
    bus,
    (stored) => {
      timekeeper.committed(fleet.apply(stored));
      autoscaler.poke();
    },
    { findCheckpoint: () => checkpointToResume(bus, 'machine-controller') },
  );
  const autoscaler: Autoscaler = new Autoscaler({
    fleet,
    projection,
    append: appender(bus),
    controller: controller.client,
    kube: kube && readOnlyWhile(kube, () => settings.observeOnly || isObserveOnly(fleet)),
    settings,
    solve: solverInThread(service.stopping),
    metrics,
    clock,
    timers: monotonicClock,
    newId: randomUUID,
    log,
    stop: service.stopping,
  });
  lag.watchFollower(bus, LOG, SERVICE, projection);
  await projection.catchUp();
  void timekeeper.run(service.stopping);
  autoscaler.start();
  answerController(bus, (question: CostQuestion) => autoscaler.cost.answer(question));
  void keepHeapSmall(() => fleet.count('Machine'), service.stopping);
  readiness.set(REPLAY, true);
});
