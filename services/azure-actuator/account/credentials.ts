import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { conceal } from '../../../libs/cloud-call/call-context.js';
import { fault } from '../../../libs/cloud-call/failure.js';
import {
  readSecretFile,
  type SecretSource,
  SecretsUnreachable,
  SecretUnavailable,
  secretName,
} from '../../../libs/cloud-call/secrets.js';
import { ErrorClass, type SecretRef } from '../../../libs/gen/drover/v1/cloud.js';

const DEFAULT_TOKEN_FILE = '/var/run/secrets/openshift/serviceaccount/token';

/** Each key, and the variable that stands in where the secret lacks it. */
const KEYS = {
  azure_subscription_id: '',
  azure_resourcegroup: '',
  azure_region: '',
  azure_tenant_id: 'AZURE_TENANT_ID',
  azure_client_id: 'AZURE_CLIENT_ID',
  azure_client_secret: 'AZURE_CLIENT_SECRET',
  azure_federated_token_file: 'AZURE_FEDERATED_TOKEN_FILE',
};

export const CREDENTIAL_KEYS = Object.keys(KEYS);

export interface Credentials {
  subscription: string;
  /** May be empty, as may `location`. */
  resourceGroup: string;
  location: string;
  tenant: string;
  client: string;
  proof: { clientSecret: string } | { tokenFile: string };
}

export async function readCredentials(
  secrets: SecretSource,
  secret: SecretRef,
  env: NodeJS.ProcessEnv,
): Promise<Credentials> {
  try {
    return credentialsOf(await secrets.read(secret, CREDENTIAL_KEYS), env);
  } catch (thrown) {
    throw unusable(`the credentials secret ${secretName(secret)}`, thrown);
  }
}

/** Read for each login, since the kubelet rotates the file. */
export async function readFederatedToken(path: string): Promise<string> {
  try {
    const bytes = await readSecretFile(path);
    const token = bytes && legacyHookDecode(bytes).trim();
    if (!token) throw new SecretUnavailable('it is missing or empty, and there is no azure_client_secret');
    conceal(token);
    return token;
  } catch (thrown) {
    throw unusable(`the federated token file ${path}`, thrown);
  }
}

function credentialsOf(values: ReadonlyMap<string, Buffer>, env: NodeJS.ProcessEnv): Credentials {
  const text = (key: keyof typeof KEYS) => {
    const bytes = values.get(key);
    return (bytes ? legacyHookDecode(bytes) : (env[KEYS[key]] ?? '')).trim();
  };
  const id = (key: keyof typeof KEYS) => {
    if (text(key) === '') throw new SecretUnavailable(`it has no key ${key}`);
    if (!/^[a-z0-9][a-z0-9.-]*$/i.test(text(key))) throw new SecretUnavailable(`its ${key} is not an id`);
    return text(key);
  };
  const clientSecret = text('azure_client_secret');
  return {
    subscription: id('azure_subscription_id'),
    resourceGroup: text('azure_resourcegroup'),
    location: text('azure_region').toLowerCase(),
    tenant: id('azure_tenant_id'),
    client: id('azure_client_id'),
    proof: clientSecret
      ? { clientSecret }
      : { tokenFile: text('azure_federated_token_file') || DEFAULT_TOKEN_FILE },
  };
}

function unusable(what: string, thrown: unknown): unknown {
  if (!(thrown instanceof SecretUnavailable)) return thrown;
  const errorClass = thrown instanceof SecretsUnreachable ? ErrorClass.TRANSIENT : ErrorClass.AUTH;
  return fault(errorClass, 'CredentialsUnavailable', `cannot use ${what}: ${thrown.message}`);
}
