import { Agent } from 'node:https';
import { CallRecorder, type PublishCall } from '../../libs/cloud-call/call-recorder.js';
import { parseSpec } from '../../libs/cloud-call/inputs.js';
import { PROMPT, RpcRunner } from '../../libs/cloud-call/rpc-runner.js';
import { asError, type Reply, result, rpcServer } from '../../libs/cloud-call/rpc-server.js';
import type { RunningActuator } from '../../libs/cloud-call/run-actuator.js';
import type { ActuatorServiceImplementation } from '../../libs/gen/drover/v1/actuator.js';
import { azureProviderSpecSchema } from '../../libs/resources/azure-provider-spec.js';
import type { Logger } from '../../libs/service/logger.js';
import { required } from '../../libs/util/errors.js';
import { Accounts, type AccountsOptions } from './account/accounts.js';
import { check } from './check/check.js';
import { configure } from './instances/configure.js';
import { describe, list } from './instances/read.js';
import { findLaunched, launch } from './launch/launch.js';
import { resolve } from './launch/resolve.js';
import { networkService } from './network/service.js';
import { REASONS } from './reasons.js';
import { clear } from './removal/clear.js';
import { terminate } from './removal/terminate.js';
import { sizeOf } from './skus.js';

/** After this, a call that is still in flight at shutdown is cut off, so that it gets its event. */
const SHUTDOWN_GRACE_MS = 6000;
/** Shorter than Azure keeps an idle connection, so that no request meets one that is closing. */
const IDLE_CONNECTION_MS = 30_000;
/** Each VM takes calls of its own, so a large change queues here for its share of the rate limits. */
const PATIENT = { ...PROMPT, perCallMs: PROMPT.perRpcMs };

export interface AzureActuatorOptions extends Omit<AccountsOptions, 'recorder' | 'agent'> {
  publish: PublishCall;
  log: Logger;
  /** Certificates to trust in place of the system's. */
  ca?: string;
}

export function createAzureActuator(options: AzureActuatorOptions): RunningActuator {
  const { clock, ca } = options;
  const recorder = new CallRecorder(options.publish, options.log);
  const agent = new Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS, ...(ca && { ca }) });
  const accounts = new Accounts({ ...options, recorder, agent });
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
        async (target) => {
          const response = await launch(target, request);
          if (response.result?.$case === 'refused') report([response.result.value]);
          return response;
        },
        ({ error }) => result('refused', error),
        PATIENT,
      ),

    findLaunched: (request, context) =>
      serve<Reply<'findLaunched'>>(
        { scope: request.scope, context, objects: request.members },
        async (target) => result('found', { instances: await findLaunched(target, request) }),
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
        async (target) => result('seen', await list(target, clusterIds)),
        asError,
      ),

    configure: ({ scope, items }, context) =>
      serve<Reply<'configure'>>(
        { scope, context, objects: items.map(({ machine }) => machine) },
        async (target) => ({ errors: Object.fromEntries(await configure(target, items)) }),
        ({ error }) => ({
          errors: Object.fromEntries(items.map(({ sighting }) => [sighting?.instance?.id ?? '', error])),
        }),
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
        PATIENT,
      ),

    clear: (request, context) =>
      serve<Reply<'clear'>>(
        { scope: request.scope, context, objects: request.members },
        async (target) => {
          const waitingFor = await clear(target, request);
          return waitingFor ? result('unfinished', { waitingFor }) : result('cleared', {});
        },
        asError,
      ),

    check: ({ scope, items }, context) =>
      serve<Reply<'check'>>(
        { scope, context, objects: [] },
        async (target) => result('checked', await check(target, items)),
        asError,
      ),

    describeCapacity: ({ scope, blueprint, machineSet }, context) =>
      serve<Reply<'describeCapacity'>>(
        { scope, context, objects: [machineSet] },
        async (target) => {
          const { vmSize } = parseSpec(azureProviderSpecSchema, required(blueprint, 'blueprint'));
          return result(
            'capacity',
            (await sizeOf(await target.connect(), await target.location(), vmSize)).capacity,
          );
        },
        asError,
      ),
  };

  return {
    implementation,
    network: networkService(serve),
    async stop() {
      const cancelCutOff = clock.after(SHUTDOWN_GRACE_MS, () => agent.destroy());
      await runner.stop();
      cancelCutOff();
      agent.destroy();
    },
  };
}
