import { randomUUID } from 'node:crypto';
import { checkpointToResume } from '../../libs/checkpoints/read.js';
import { CheckpointWriter } from '../../libs/checkpoints/writer.js';
import { appender } from '../../libs/eventlog/append.js';
import { joinBus, NATS } from '../../libs/eventlog/bus.js';
import type { StoredCommit } from '../../libs/eventlog/commits.js';
import { announceSending, hearSending } from '../../libs/eventlog/heartbeats.js';
import { ConsumerLag } from '../../libs/eventlog/lag.js';
import { LogEndWriter } from '../../libs/eventlog/log-end.js';
import { followLog, replayLog } from '../../libs/eventlog/replay.js';
import { StoreHealth } from '../../libs/eventlog/store-health.js';
import { LOG } from '../../libs/eventlog/streams.js';
import { consumeWakeUps, scheduleWakeUp } from '../../libs/eventlog/wake-ups.js';
import { ActuatorDefinition } from '../../libs/gen/drover/v1/actuator.js';
import { AdviceDefinition } from '../../libs/gen/drover/v1/advice.js';
import { AuditDefinition } from '../../libs/gen/drover/v1/audit.js';
import { ControllerDefinition } from '../../libs/gen/drover/v1/controller.js';
import { DoctorDefinition } from '../../libs/gen/drover/v1/doctor.js';
import { NetworkActuatorDefinition } from '../../libs/gen/drover/v1/network_actuator.js';
import { ObjectsDefinition } from '../../libs/gen/drover/v1/objects.js';
import { OversightDefinition } from '../../libs/gen/drover/v1/oversight.js';
import { ScalingDefinition } from '../../libs/gen/drover/v1/scaling.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { readOnlyWhile } from '../../libs/kube/read-only.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import { PROVIDERS } from '../../libs/providers/provider.js';
import { actuatorAddressKey } from '../../libs/service/actuators.js';
import { controllerSettings } from '../../libs/service/catalog.js';
import { optimizeOnlyHotCode } from '../../libs/service/compiler.js';
import { connectGrpc, peerAccess } from '../../libs/service/grpc-client.js';
import { grpcApi, serveGrpc } from '../../libs/service/grpc-server.js';
import { keepHeapSmall } from '../../libs/service/heap.js';
import { serveHttp } from '../../libs/service/http.js';
import { Readiness } from '../../libs/service/readiness.js';
import { runService } from '../../libs/service/run-service.js';
import { joinClock } from '../../libs/timekeeping/join.js';
import { monotonicClock } from '../../libs/util/clock.js';
import { UserError } from '../../libs/util/errors.js';
import { adviceService } from './advice/service.js';
import { startCheckpoints } from './archive/checkpoints.js';
import { startScrub } from './archive/scrub.js';
import { startUpkeep } from './archive/upkeep.js';
import { withRecordedCommands, withRecordedWrites } from './audit/refusals.js';
import { auditService, recorderOf } from './audit/service.js';
import { connectCluster } from './cluster/connection.js';
import { oversightService } from './commands/oversight-service.js';
import { scalingService } from './commands/scaling-service.js';
import { controllerService } from './commands/service.js';
import { Controller } from './controller.js';
import { doctorService } from './doctor/service.js';
import { objectsService } from './objects/service.js';
import { commandPorts } from './shell/command-ports.js';
import { CONTROLLER } from './shell/store.js';

const REPLAY = 'the replay of the log';

runService(CONTROLLER, controllerSettings, async (service) => {
  const { settings, log } = service;
  if (settings.approveCertificates && !settings.kubeconfig) {
    throw new UserError(
      'DROVER_APPROVE_CERTIFICATES (--approve-certificates) needs a cluster: give --kubeconfig',
    );
  }
  const readiness = new Readiness(NATS, REPLAY);
  const lag = new ConsumerLag();
  const fleet = new Fleet();
  const store = new StoreHealth(settings.natsStoreDir);
  const ownMetrics = async () => `${await lag.metrics()}\n${await store.metrics()}`;
  await serveHttp(service, { readiness, damage: () => fleet.losses.report, ownMetrics });
  const bus = await joinBus(service, readiness, store);
  const { clock, timekeeper } = await joinClock(bus, fleet);

  const connectActuator = (address: string) => {
    const peer = { ...peerAccess(service), address, deadlineMs: 120_000, connectMs: 10_000 };
    const machines = connectGrpc(ActuatorDefinition, peer);
    const networks = connectGrpc(NetworkActuatorDefinition, peer);
    service.onStop(machines.close);
    service.onStop(networks.close);
    return { ...machines.client, ...networks.client };
  };
  const actuators = new Map(
    PROVIDERS.map((provider) => [provider, connectActuator(settings[actuatorAddressKey(provider)])]),
  );

  const kube = settings.kubeconfig
    ? await openKubeApi(settings.kubeconfig, settings.clusterTimeout)
    : undefined;
  const observing = () => settings.observeOnly || isObserveOnly(fleet);
  const cluster =
    kube &&
    connectCluster(readOnlyWhile(kube, observing), fleet, clock, settings.clusterTimeout / 2, monotonicClock);
  const pkcs10 = settings.approveCertificates ? await import('./certificates/pkcs10.js') : undefined;
  const logEnd = new LogEndWriter(bus);
  service.onStop(() => logEnd.flush());
  const checkpoints = new CheckpointWriter({
    bus,
    fleet,
    owner: CONTROLLER,
    now: () => clock.now(),
    saveOwn: () => controller.monitor.strays.departures.save(controller.shell.store.world()),
  });
  let skippedCommits = false;
  const handle = (stored: StoredCommit) => {
    const change = fleet.apply(stored);
    timekeeper.committed(change);
    controller.committed(change);
    logEnd.saw(stored);
    checkpoints.saw(stored);
    skippedCommits ||= stored.checkpoint !== undefined;
  };
  const projection = followLog(bus, handle, {
    findCheckpoint: () => checkpointToResume(bus, CONTROLLER),
    onLostEnd: (end) => logEnd.testify(end),
  });
  lag.watchFollower(bus, LOG, CONTROLLER, projection);
  const controller: Controller = new Controller({
    fleet,
    cluster,
    readPkcs10: pkcs10?.readPkcs10,
    policy: settings,
    observeOnly: settings.observeOnly,
    projection,
    append: appender(bus),
    scheduleWakeUp: (object, dueAt) => scheduleWakeUp(bus, object, dueAt),
    announceSending: (launchIds) => announceSending(bus, launchIds),
    actuators,
    clock,
    latestNow: () => clock.latest(),
    newId: randomUUID,
    log,
  });
  service.onStop(() => controller.stop());
  hearSending(bus, (launchIds) => controller.shell.heartbeats.heard(launchIds));
  await controller.start();
  logEnd.start();
  void consumeWakeUps(bus, CONTROLLER, (object) => controller.woken(object), clock);
  void timekeeper.run(service.stopping, {
    actor: CONTROLLER,
    append: appender(bus),
    catchUp: () => projection.catchUp(),
    replay: () => replayLog(bus),
    delays: settings,
    newId: randomUUID,
  });
  bus.onReconnect(() => controller.rearmAll());

  const ports = commandPorts(controller.shell, bus, readiness);
  startScrub(bus, ports.store, skippedCommits);
  startCheckpoints(ports, checkpoints);
  startUpkeep(ports, settings, service.stopping);
  const recordRefusal = recorderOf(ports);
  await serveGrpc(
    service,
    readiness,
    grpcApi(ControllerDefinition, withRecordedCommands(controllerService(ports), recordRefusal)),
    grpcApi(ObjectsDefinition, withRecordedWrites(objectsService(ports), recordRefusal)),
    grpcApi(AuditDefinition, auditService(ports)),
    grpcApi(OversightDefinition, oversightService(ports, controller.monitor)),
    grpcApi(AdviceDefinition, adviceService(ports, cluster?.api)),
    grpcApi(DoctorDefinition, doctorService(ports, { ...settings, kube })),
    grpcApi(ScalingDefinition, scalingService(ports)),
  );
  void keepHeapSmall(() => fleet.count('Machine'), service.stopping);
  optimizeOnlyHotCode();
  readiness.set(REPLAY, true);
});
