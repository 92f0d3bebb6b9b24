import { existsSync, mkdirSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { byProvider, PROVIDERS, type Provider } from '../../libs/providers/provider.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { writePrivateFile } from '../../libs/service/data-dir.js';
import { ensureSimulatorCertificate, simulatorTlsDir } from '../../libs/tls/simulator-certificate.js';
import { LOOPBACK, type Ports } from '../local/ports.js';

export const DEMO_SUBSCRIPTION = '00000000-0000-4000-8000-00000000000a';

const SIMULATOR_PORT = 7490;
const DUMMY_KEY_ID = 'drover-demo';
const DUMMY_KEY = 'not-a-real-key';

/** An AWS credentials file, for Machines that name no secret. */
export const DEMO_AWS_PROFILE = `[default]
aws_access_key_id = ${DUMMY_KEY_ID}
aws_secret_access_key = ${DUMMY_KEY}
`;

const ignition = (role: string) => {
  const source = `https://api-int.demo.invalid:22623/config/${role}`;
  return JSON.stringify({ ignition: { version: '3.2.0', config: { merge: [{ source }] } } });
};

/** Each cloud's URL, and the certificate of those that have TLS. */
export type StandIns = Record<`${Provider}Url`, string> & { caFile?: string };

interface DemoCloud {
  credentials: Record<string, string>;
  /** The variables by which its SDK could find a real account. */
  realVariables: RegExp;
  variables(url: string): Record<string, string>;
}

const DEMO_CLOUDS: Record<Provider, DemoCloud> = {
  aws: {
    credentials: { aws_access_key_id: DUMMY_KEY_ID, aws_secret_access_key: DUMMY_KEY },
    realVariables: /^AWS_/i,
    variables: (url) => ({
      AWS_ENDPOINT_URL: url,
      AWS_ENDPOINT_URL_PRICING: url,
      AWS_ACCESS_KEY_ID: DUMMY_KEY_ID,
      AWS_SECRET_ACCESS_KEY: DUMMY_KEY,
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
      AWS_EC2_METADATA_DISABLED: 'true',
    }),
  },
  azure: {
    credentials: {
      azure_subscription_id: DEMO_SUBSCRIPTION,
      azure_tenant_id: '00000000-0000-4000-8000-00000000000b',
      azure_client_id: '00000000-0000-4000-8000-00000000000c',
      azure_client_secret: DUMMY_KEY,
    },
    realVariables: /^(AZURE|MSAL)_/i,
    variables: (url) => ({
      AZURE_AUTHORITY_HOST: url,
      DROVER_AZURE_ARM_ENDPOINT: url,
      DROVER_AZURE_PRICES_ENDPOINT: url,
    }),
  },
};

/** Under the names that an installer gives them, so that most manifests work as they are. */
export const DEMO_SECRETS: Record<string, Record<string, string>> = {
  ...byProvider(
    (provider) => DEMO_CLOUDS[provider].credentials,
    (provider) => `${provider}-cloud-credentials`,
  ),
  'worker-user-data': { userData: ignition('worker') },
  'master-user-data': { userData: ignition('master') },
};

export function writeSecret(
  secretsDir: string,
  namespace: string,
  name: string,
  data: Record<string, string>,
) {
  const folder = join(secretsDir, namespace, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const [key, value] of Object.entries(data)) writePrivateFile(join(folder, key), value);
}

/** Gives the folder of secrets. A key that the user has edited there is kept. */
export function ensureDemoSecrets(dataDir: string): string {
  const secretsDir = join(dataDir, 'secrets');
  for (const [name, data] of Object.entries(DEMO_SECRETS)) {
    const missing = Object.entries(data).filter(
      ([key]) => !existsSync(join(secretsDir, DEFAULT_NAMESPACE, name, key)),
    );
    writeSecret(secretsDir, DEFAULT_NAMESPACE, name, Object.fromEntries(missing));
  }
  return secretsDir;
}

/** `listeners` are the simulator's settings for the clouds that do not share its own address. */
export async function prepareSimulator(dataDir: string, ports: Ports) {
  const address = `${LOOPBACK}:${await ports.reserve(SIMULATOR_PORT)}`;
  const azureListen = `${LOOPBACK}:${await ports.reserve(SIMULATOR_PORT + 1)}`;
  const { caFile } = await ensureSimulatorCertificate(simulatorTlsDir(dataDir));
  const standIns: StandIns = { awsUrl: `http://${address}`, azureUrl: `https://${azureListen}`, caFile };
  return { address, standIns, listeners: { azureListen } };
}

/** An environment in which the SDKs find no real account, and send every call to the stand-ins. */
export function withoutRealClouds(env: NodeJS.ProcessEnv, standIns: StandIns): NodeJS.ProcessEnv {
  const harmful = [
    /^(https?|all)_proxy$/i,
    ...Object.values(DEMO_CLOUDS).map((cloud) => cloud.realVariables),
  ];
  return Object.assign(
    Object.fromEntries(
      Object.entries(env).filter(([name]) => !harmful.some((pattern) => pattern.test(name))),
    ),
    ...PROVIDERS.map((provider) => DEMO_CLOUDS[provider].variables(standIns[`${provider}Url`])),
    standIns.caFile && { NODE_EXTRA_CA_CERTS: standIns.caFile },
  );
}
