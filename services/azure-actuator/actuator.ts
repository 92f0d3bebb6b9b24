import { createAgent } from '../../libs/cloud-call/agents.js';
import { CallRecorder, type RecorderPorts } from '../../libs/cloud-call/call-recorder.js';
import { commonRpcs } from '../../libs/cloud-call/common-rpcs.js';
import { parseSpec } from '../../libs/cloud-call/inputs.js';
import type { ProxySettings } from '../../libs/cloud-call/proxy-settings.js';
import { PROMPT } from '../../libs/cloud-call/rpc-runner.js';
import { asError, type Reply, result, rpcServer } from '../../libs/cloud-call/rpc-server.js';
import type { RunningActuator } from '../../libs/cloud-call/run-actuator.js';
import type { ActuatorServiceImplementation } from '../../libs/gen/drover/v1/actuator.js';
import { azureProviderSpecSchema } from '../../libs/providers/azure/provider-spec.js';
import { Accounts, type AccountsOptions } from './account/accounts.js';
import { check } from './check/check.js';
import { describeImages } from './images.js';
import { configure } from './instances/configure.js';
import { describe, list } from './instances/read.js';
import { findLaunched, launch } from './launch/launch.js';
import { resolve } from './launch/resolve.js';
import { networkService } from './network/service.js';
import { listOfferings } from './offerings/list.js';
import { REASONS } from './reasons.js';
import { clear } from './removal/clear.js';
import { terminate } from './removal/terminate.js';
import { sizeOf } from './skus.js';

/** Shorter than Azure keeps an idle connection, so that no request meets one that is closing. */
const IDLE_CONNECTION_MS = 30_000;
/** Each VM takes calls of its own, so a large change queues here for its share of the rate limits. */
const PATIENT = { ...PROMPT, perCallMs: PROMPT.perRpcMs };

interface AzureActuatorOptions extends Omit<AccountsOptions, 'recorder' | 'agent'>, RecorderPorts {
  /** Certificates to trust in place of the system's. */
  ca?: string;
  proxies?: ProxySettings;
}

export function createAzureActuator(options: AzureActuatorOptions): RunningActuator {
  const { clock, ca } = options;
  const recorder = new CallRecorder(options);
  const agent = createAgent(
    'https:',
    { keepAlive: true, timeout: IDLE_CONNECTION_MS, ...(ca && { ca }) },
    options.proxies,
  );
  const accounts = new Accounts({ ...options, recorder, agent });
  const server = rpcServer({
    clock,
    recorder,
    failureReason: REASONS.read,
    targetOf: (scope) => accounts.target(scope),
    closeConnections: () => agent.destroy(),
  });
  const { serve, report, stop } = server;

  const implementation: ActuatorServiceImplementation = {
    ...commonRpcs(
      server,
      {
        resolve,
        findLaunched,
        describe,
        list,
        configure: (target, { items }) => configure(target, items),
        terminate,
        check,
        describeImages,
        listOfferings,
        async describeCapacity(target, blueprint) {
          const { vmSize } = parseSpec(azureProviderSpecSchema, blueprint);
          return (await sizeOf(await target.connect(), await target.location(), vmSize)).capacity;
        },
      },
      { terminate: PATIENT },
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

    clear: (request, context) =>
      serve<Reply<'clear'>>(
        { scope: request.scope, context, objects: request.members },
        async (target) => {
          const unfinished = await clear(target, request);
          return unfinished ? result('unfinished', unfinished) : result('cleared', {});
        },
        asError,
      ),
  };

  return { implementation, network: networkService(serve), stop };
}
