import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { CallContext } from 'nice-grpc';
import { expect, onTestFinished, vi } from 'vitest';
import { folderSecrets } from '../../libs/cloud-call/secrets.js';
import type { Sighting } from '../../libs/gen/drover/v1/actuator.js';
import type { CallEvent } from '../../libs/gen/drover/v1/calls.js';
import { type CloudError, type Instance, Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { type AwsActuatorOptions, createAwsActuator } from '../../services/aws-actuator/actuator.js';
import { awsProviderSpec, CLUSTER_ID, NAMESPACE, REGION } from '../support/manifests.js';
import { type SimulatorConfig, startSimulator } from '../support/simulator.js';
import { watchedPorts } from './actuator-ports.fixture.js';

export const KEY_ID = 'AKIAFROMTHESECRET000';
export const SECRET_KEY = 'the-secret-key-that-must-stay-secret';
export const USER_DATA = '{"ignition":{"token":"the-join-token-that-must-stay-secret"}}';
export const CLUSTER_TAG = `kubernetes.io/cluster/${CLUSTER_ID}`;
/** The calls of one list. */
export const LIST = ['DescribeInstances', 'DescribeVolumes'];
export const CLOSED_PORT = 'http://127.0.0.1:9';

type Fields = Record<string, unknown>;

export const machines = (count: number, prefix = 'm') =>
  Array.from({ length: count }, (_, index) => {
    const name = `${prefix}-${index}`;
    return { kind: 'Machine', namespace: NAMESPACE, name, uid: `uid-${name}` };
  });

export const endpointsAt = (url: string) =>
  ['ec2', 'elasticloadbalancing', 'route53', 'sts'].map((name) => ({ name, url }));

export const namesIn = (event?: CallEvent) => event?.objects.map(({ name }) => name);

/** The value of a reply, which must be of the given case. */
export function unwrap<T>(reply: { result?: { $case: string; value?: unknown } }, expected: string): T {
  expect(reply.result).toMatchObject({ $case: expected });
  return reply.result?.value as T;
}

export const errorOf = (reply: Parameters<typeof unwrap>[0], expected = 'error') =>
  unwrap<CloudError>(reply, expected);

/** The actuator in this process, with the real SDK, against a simulator of its own. */
export async function startActuator(
  config: Partial<SimulatorConfig> = {},
  options: Partial<AwsActuatorOptions> = {},
) {
  for (const name of Object.keys(process.env)) if (/^AWS_(?!SDK_JS)/.test(name)) vi.stubEnv(name, undefined);
  // Whatever ignores serviceEndpoints goes nowhere.
  vi.stubEnv('AWS_ENDPOINT_URL', CLOSED_PORT);
  vi.stubEnv('AWS_ENDPOINT_URL_PRICING', CLOSED_PORT);
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
  vi.stubEnv('AWS_CONFIG_FILE', devNull);
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', devNull);

  const simulator = await startSimulator({ pendingMs: 0, ...config });
  const folder = mkdtempSync(join(tmpdir(), 'drover-secrets-'));
  const setSecret = (name: string, values?: Record<string, string>) => {
    const path = join(folder, NAMESPACE, name);
    rmSync(path, { recursive: true, force: true });
    if (values) mkdirSync(path, { recursive: true });
    for (const [key, value] of Object.entries(values ?? {})) writeFileSync(join(path, key), value);
  };
  setSecret('aws-cloud-credentials', { aws_access_key_id: KEY_ID, aws_secret_access_key: SECRET_KEY });
  setSecret('worker-user-data', { userData: USER_DATA });

  const { ports, events, logLines, skip } = watchedPorts();
  const {
    implementation: rpc,
    network: networkRpc,
    stop,
  } = createAwsActuator({
    secrets: folderSecrets(folder),
    ...ports,
    ...options,
  });
  onTestFinished(async () => {
    await simulator.control.clearFaults();
    await stop();
    await simulator.stop();
    rmSync(folder, { recursive: true, force: true });
    vi.unstubAllEnvs();
  });

  /** A test may change these between calls. */
  const world = {
    region: REGION,
    credentials: { namespace: NAMESPACE, name: 'aws-cloud-credentials' } as
      | { namespace: string; name: string }
      | undefined,
    platform: { serviceEndpoints: endpointsAt(simulator.url) } as Fields,
    spec: {} as Fields,
    signal: new AbortController().signal,
  };
  const scope = (purpose: Purpose) => ({
    account: { provider: 'aws', region: world.region, credentials: world.credentials },
    purpose,
    infrastructureJson: JSON.stringify({ platformStatus: { aws: world.platform } }),
  });
  const blueprint = () => ({
    providerSpecJson: JSON.stringify(awsProviderSpec(world.spec)),
    namespace: NAMESPACE,
    clusterId: CLUSTER_ID,
  });
  const context = () => ({ signal: world.signal }) as CallContext;
  const machineOf = (instance?: Instance) => {
    const name = `${instance?.launchId}-${instance?.launchIndex}`;
    return { kind: 'Machine', namespace: NAMESPACE, name, uid: `uid-${name}` };
  };

  const resolve = (waiting = machines(1)) =>
    rpc.resolve({ scope: scope(Purpose.CREATE), blueprint: blueprint(), machines: waiting }, context());
  const resolved = async () => unwrap<{ requestJson: string }>(await resolve(), 'resolved').requestJson;
  const launch = (requestJson: string, count = 1, launchId = 'a') =>
    rpc.launch(
      { scope: scope(Purpose.CREATE), launchId, requestJson, members: machines(count, launchId) },
      context(),
    );
  const list = (clusterIds = [CLUSTER_ID]) =>
    rpc.list({ scope: scope(Purpose.RESYNC), clusterIds }, context());
  const listed = async () => unwrap<{ sightings: Sighting[] }>(await list(), 'seen').sightings;

  let checked = 0;
  return {
    cloud: simulator.control,
    url: simulator.url,
    folder,
    rpc,
    networkRpc,
    scope,
    context,
    world,
    events,
    logLines,
    setSecret,
    stop,
    resolve,
    resolved,
    launch,
    list,
    listed,
    skip,
    launched: async (count = 1, launchId = 'a') =>
      unwrap<{ instances: Instance[] }>(await launch(await resolved(), count, launchId), 'launched')
        .instances,
    findLaunched: (launchId = 'a') =>
      rpc.findLaunched({ scope: scope(Purpose.CREATE), launchId, members: machines(1, launchId) }, context()),
    describe(ids: string[]) {
      const instances = machines(ids.length).map((machine, index) => ({ machine, instanceId: ids[index] }));
      return rpc.describe({ scope: scope(Purpose.UPDATE), instances }, context());
    },
    listOfferings: async (parts) =>
      (
        await rpc.listOfferings(
          { scope: scope(Purpose.OFFERINGS), parts, instanceTypes: [], asOf: Date.now() },
          context(),
        )
      ).result.value,
    notices: (interruptions: boolean) =>
      rpc.listNotices({ scope: scope(Purpose.WATCH), interruptions }, context()),
    async configure(sightings: Sighting[]) {
      const items = sightings.map((sighting) => ({ sighting, machine: machineOf(sighting.instance) }));
      return (await rpc.configure({ scope: scope(Purpose.UPDATE), blueprint: blueprint(), items }, context()))
        .errors;
    },
    async terminate(instances: Partial<Instance>[]) {
      const items = instances.map((instance) => ({
        instance: { instanceId: instance.id, machine: machineOf(instance) },
        addresses: instance.addresses ?? [],
      }));
      return (await rpc.terminate({ scope: scope(Purpose.DELETE), blueprint: blueprint(), items }, context()))
        .results;
    },
    capacity: () =>
      rpc.describeCapacity(
        { scope: scope(Purpose.CAPACITY), blueprint: blueprint(), machineSet: undefined },
        context(),
      ),

    /** The actions called since the last use, sorted. Checks that the events equal the request log. */
    async calls(): Promise<string[]> {
      const requests = await simulator.control.requests();
      const unanswered = new Set(
        requests.filter(({ dropped, done }) => dropped || !done).map(({ requestId }) => requestId),
      );
      const logged = requests.map(
        ({ action, requestId }) => `${action} ${unanswered.has(requestId) ? '' : requestId}`,
      );
      expect(events.map(({ action, requestId }) => `${action} ${requestId}`).sort()).toEqual(logged.sort());
      const actions = events.slice(checked).map(({ action }) => action);
      checked = events.length;
      return actions.sort();
    },
  };
}
