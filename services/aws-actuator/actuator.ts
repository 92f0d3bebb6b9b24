import { CallRecorder } from '../../libs/cloud-call/call-recorder.js';
import { commonRpcs } from '../../libs/cloud-call/common-rpcs.js';
import { BACKGROUND } from '../../libs/cloud-call/rpc-runner.js';
import { type Reply, result, rpcServer } from '../../libs/cloud-call/rpc-server.js';
import type { ActuatorPorts, RunningActuator } from '../../libs/cloud-call/run-actuator.js';
import type { ActuatorServiceImplementation } from '../../libs/gen/drover/v1/actuator.js';
import { required } from '../../libs/util/errors.js';
import { Accounts } from './account/accounts.js';
import { describeCapacity } from './capacity.js';
import { check } from './check/check.js';
import { describeImages } from './images.js';
import { configure } from './instances/configure.js';
import { listNotices } from './instances/notices.js';
import { describe, findLaunched, list } from './instances/read.js';
import { mayBeOneZone } from './instances/read-by-zone.js';
import { terminate } from './instances/terminate.js';
import { looseVolumes } from './instances/volumes.js';
import { launch, launchOutcomeOf } from './launch/launch.js';
import { resolve } from './launch/resolve.js';
import { networkService } from './network/service.js';
import { listOfferings } from './offerings/list.js';
import { REASONS } from './reasons.js';
import { httpTransport, type Transport } from './sdk/transport.js';

export interface AwsActuatorOptions extends ActuatorPorts {
  rateScale: number;
  allowedAccounts?: string[];
  /** Carries the SDK's requests in place of the network. */
  transport?: Transport;
}

export function createAwsActuator(options: AwsActuatorOptions): RunningActuator {
  const { secrets, clock, log, rateScale, allowedAccounts } = options;
  const { transport = httpTransport(options.callTimeoutMs, options.proxies) } = options;
  const recorder = new CallRecorder(options);
  const accounts = new Accounts({ secrets, clock, log, rateScale, allowedAccounts, recorder, transport });
  const server = rpcServer({
    clock,
    recorder,
    failureReason: REASONS.read,
    targetOf: (scope) => accounts.target(scope),
    closeConnections: () => transport.close(),
  });
  const { serve, report, stop } = server;

  const implementation: ActuatorServiceImplementation = {
    ...commonRpcs(
      server,
      {
        resolve,
        findLaunched: (target, { launchId }) => findLaunched(target, launchId),
        describe,
        list: async (target, clusterIds, onRequest) => ({
          sightings: await list(target, clusterIds),
          ...(await looseVolumes(target, clusterIds, onRequest)),
        }),
        mayBeOneZone,
        listNotices,
        async configure(target, { blueprint, items }) {
          const errors = await configure(target, required(blueprint, 'blueprint'), items);
          report([...errors.values()]);
          return errors;
        },
        terminate,
        check,
        describeCapacity,
        describeImages,
        listOfferings,
      },
      { configure: BACKGROUND },
    ),

    launch: (request, context) =>
      serve<Reply<'launch'>>(
        { scope: request.scope, context, objects: request.members },
        async (target) => result('launched', { instances: await launch(target, request) }),
        (failure) => result(launchOutcomeOf(failure), failure.error),
      ),

    // A refused RunInstances leaves nothing.
    clear: async () => result('cleared', {}),
  };

  return { implementation, network: networkService(serve), stop };
}
