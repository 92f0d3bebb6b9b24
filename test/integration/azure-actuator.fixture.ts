import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { createAzureActuator } from '../../services/azure-actuator/actuator.js';
import { azureProviderSpec, CLUSTER_ID, LOCATION, NAMESPACE } from '../support/manifests.js';
import { startSimulator } from '../support/simulator.js';
import { watchedPorts } from './actuator-ports.fixture.js';
import { unwrap } from './aws-actuator.fixture.js';

export const SUBSCRIPTION = 'Sub-1';
export const CLIENT_SECRET = 'the-client-secret-that-must-stay-secret';
export const USER_DATA = '{"ignition":{"token":"the-join-token-that-must-stay-secret"}}';

const refOf = (name: string) => ({ kind: 'Machine', namespace: NAMESPACE, name, uid: `uid-${name}` });

/** The actuator in this process, with the real SDKs. Its login and ARM are a simulator of its own. */
export async function startActuator(config = {}, options = {}) {
  const simulator = await startSimulator({ pendingMs: 0, shuttingDownMs: 0, minorOperationMs: 0, ...config });
  /** A test may change these between calls. */
  const world = {
    spec: {},
    platform: {},
    machineSet: 'pool',
    secret: {
      azure_subscription_id: SUBSCRIPTION,
      azure_tenant_id: 'tenant',
      azure_client_id: 'client',
      azure_client_secret: CLIENT_SECRET,
    },
  };
  const secrets = {
    originOf: async () => ({ place: 'the test' }),
    async read({ name }) {
      const values = name === 'worker-user-data' ? { userData: USER_DATA } : world.secret;
      return new Map(Object.entries(values).map(([key, value]) => [key, Buffer.from(value)]));
    },
  };
  const { ports, events, logLines, skip } = watchedPorts();
  const create = () =>
    createAzureActuator({
      secrets,
      env: {},
      overrides: {
        armEndpoint: simulator.azureUrl,
        authorityHost: simulator.azureUrl,
        pricesEndpoint: simulator.azureUrl,
      },
      ca: readFileSync(simulator.caFile, 'utf8'),
      ...ports,
      ...options,
    });
  let actuator = create();
  onTestFinished(async () => {
    await simulator.control.clearFaults();
    await actuator.stop();
    await simulator.stop();
  });

  const call = (method: string, request: object) => {
    const spec = azureProviderSpec(world.spec);
    const credentials = { namespace: NAMESPACE, name: 'azure-cloud-credentials' };
    const scope = {
      account: { provider: 'azure', region: spec.location ?? LOCATION, credentials },
      purpose: Purpose.CREATE,
      infrastructureJson: JSON.stringify({ platformStatus: { azure: world.platform } }),
    };
    const blueprint = {
      providerSpecJson: JSON.stringify(spec),
      namespace: NAMESPACE,
      clusterId: CLUSTER_ID,
      machineSet: world.machineSet,
    };
    return { ...actuator.implementation, ...actuator.network }[method](
      { scope, blueprint, ...request },
      { signal: new AbortController().signal },
    );
  };
  const resolve = () => call('resolve', { machines: [refOf('m')] });
  const orderFor = async (name: string) => {
    const { requestJson } = unwrap(await resolve(), 'resolved');
    return { launchId: `launch-${name}`, requestJson, members: [refOf(name)], nameSalt: '' };
  };
  const launch = async (name = 'm') => call('launch', await orderFor(name));
  const seenRef = (recorded) => ({ instanceId: recorded.id, recorded, pastLag: true });
  const describe = (instances) => call('describe', { instances: instances.map(seenRef) });
  const terminate = async (instance, memo = '') =>
    (await call('terminate', { items: [{ instance: seenRef(instance), addresses: [], memo }] })).results[
      instance.id
    ].result;

  return {
    simulator,
    cloud: simulator.control,
    world,
    events,
    logLines,
    call,
    resolve,
    orderFor,
    launch,
    describe,
    terminate,
    skip,
    async restart() {
      await actuator.stop();
      actuator = create();
    },
    /** Tries again for as long as the attempt is unfinished. */
    async launched(name = 'm') {
      let reply = await launch(name);
      while (reply.result.$case === 'unfinished') reply = await launch(name);
      return unwrap(reply, 'launched').instances[0];
    },
    seen: async (instance) => unwrap(await describe([instance]), 'seen').sightings[0]?.instance,
    /** Takes steps until the termination is no longer unfinished. */
    async terminated(instance) {
      let result = await terminate(instance);
      while (result.$case === 'unfinished') result = await terminate(instance, result.value.memo);
      return result;
    },
    resourceNames: async () => (await simulator.control.azureResources()).map(({ name }) => name).sort(),
  };
}
