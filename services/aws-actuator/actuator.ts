import { CallRecorder } from '../../libs/cloud-call/call-recorder.js';
import { BACKGROUND, RpcRunner } from '../../libs/cloud-call/rpc-runner.js';
import { asError, type Reply, result, rpcServer } from '../../libs/cloud-call/rpc-server.js';
import type { ActuatorPorts, RunningActuator } from '../../libs/cloud-call/run-actuator.js';
import type { ActuatorServiceImplementation } from '../../libs/gen/drover/v1/actuator.js';
import { required } from '../../libs/util/errors.js';
import { Accounts } from './account/accounts.js';
import { describeCapacity } from './capacity.js';
import { check } from './check.js';
import { configure } from './instances/configure.js';
import { describe, findLaunched, list } from './instances/read.js';
import { terminate } from './instances/terminate.js';
import { launch, launchOutcomeOf } from './launch/launch.js';
import { resolve } from './launch/resolve.js';
import { networkService } from './network/service.js';
import { REASONS } from './reasons.js';
import { Transport } from './sdk/transport.js';

/** After this, a call that is still in flight at shutdown is cut off, so that it gets its event. */
const SHUTDOWN_GRACE_MS = 6000;

export interface AwsActuatorOptions extends ActuatorPorts {
  rateScale: number;
}

export function createAwsActuator(options: AwsActuatorOptions): RunningActuator {
  const { secrets, clock, rateScale } = options;
  const recorder = new CallRecorder(options.publish, options.log);
  const transport = new Transport(options.callTimeoutMs);
  const accounts = new Accounts({ secrets, clock, rateScale, recorder, transport });
  const runner = new RpcRunner(clock);

  const { serve, report } = rpcServer({
    runner,
    recorder,
    failureReason: REASONS.read,
    targetOf: (scope) => accounts.target(scope),
  });

  const implementation: ActuatorServiceImplementation = {
    resolve: ({ scope, blueprint, machines }, context) =>
      serve<Reply<'resolve'>>(
        { scope, context, objects: machines },
        async (target) => result('resolved', await resolve(target, required(blueprint, 'blueprint'))),
        asError,
      ),

    launch: (request, context) =>
      serve<Reply<'launch'>>(
        { scope: request.scope, context, objects: request.members },
        async (target) => result('launched', { instances: await launch(target, request) }),
        (failure) => result(launchOutcomeOf(failure), failure.error),
      ),

    findLaunched: ({ scope, launchId, members }, context) =>
      serve<Reply<'findLaunched'>>(
        { scope, context, objects: members },
        async (target) => result('found', { instances: await findLaunched(target, launchId) }),
        asError,
      ),

    describe: ({ scope, instances }, context) =>
      serve<Reply<'describe'>>(
        { scope, context, objects: instances.map(({ machine }) => machine) },
        async (target) => result('seen', { sightings: await describe(target, instances) }),
        asError,
      ),

    list: ({ scope, clusterIds }, context) =>
      serve<Reply<'list'>>(
        { scope, context, objects: [] },
        async (target) => result('seen', { sightings: await list(target, clusterIds) }),
        asError,
      ),

    configure: ({ scope, blueprint, items }, context) =>
      serve<Reply<'configure'>>(
        { scope, context, objects: items.map(({ machine }) => machine) },
        async (target) => {
          const errors = await configure(target, required(blueprint, 'blueprint'), items);
          report([...errors.values()]);
          return { errors: Object.fromEntries(errors) };
        },
        ({ error }) => ({
          errors: Object.fromEntries(items.map(({ sighting }) => [sighting?.instance?.id ?? '', error])),
        }),
        BACKGROUND,
      ),

    terminate: ({ scope, blueprint, items }, context) =>
      serve<Reply<'terminate'>>(
        { scope, context, objects: items.map(({ instance }) => instance?.machine) },
        async (target) => {
          const results = await terminate(target, blueprint, items);
          report(
            [...results.values()].flatMap(({ result }) => (result?.$case === 'error' ? result.value : [])),
          );
          return { results: Object.fromEntries(results) };
        },
        (failure) => ({
          results: Object.fromEntries(
            items.map(({ instance }) => [instance?.instanceId ?? '', asError(failure)]),
          ),
        }),
      ),

    // A refused RunInstances leaves nothing.
    clear: async () => result('cleared', {}),

    check: ({ scope, items }, context) =>
      serve<Reply<'check'>>(
        { scope, context, objects: [] },
        async (target) => result('checked', await check(target, items)),
        asError,
      ),

    describeCapacity: ({ scope, blueprint, machineSet }, context) =>
      serve<Reply<'describeCapacity'>>(
        { scope, context, objects: [machineSet] },
        async (target) =>
          result('capacity', await describeCapacity(target, required(blueprint, 'blueprint'))),
        asError,
      ),
  };

  return {
    implementation,
    network: networkService(serve),
    async stop() {
      const cancelCutOff = clock.after(SHUTDOWN_GRACE_MS, () => transport.close());
      await runner.stop();
      cancelCutOff();
      transport.close();
    },
  };
}
