import { ComputeManagementClient } from '@azure/arm-compute';
import { NetworkManagementClient } from '@azure/arm-network';
import type { ResourceManagementClient } from '@azure/arm-resources';
import { createPipelineRequest, type Pipeline, type PipelinePolicy } from '@azure/core-rest-pipeline';
import type { AccessToken } from '@azure/identity';
import { conceal } from '../../../libs/cloud-call/call-context.js';
import { fault } from '../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { apiVersionPolicy } from './api-versions.js';
import { callPolicy, type Instruments } from './policy.js';

export interface Endpoints {
  arm: string;
  login: string;
  scope: string;
}

export interface Clients {
  compute: ComputeManagementClient;
  network: NetworkManagementClient;
  /** Loaded at its first use, since only a Network needs it. */
  resources(): Promise<ResourceManagementClient>;
  /** A GET for which no SDK is installed. Takes a resource's path, or a link from an earlier reply. */
  read(path: string): Promise<unknown>;
}

interface ClientOptions {
  subscription: string;
  endpoints: Endpoints;
  token: AccessToken;
  instruments: Instruments;
  /** Azure no longer takes the token. */
  onRejected(): void;
}

export function createClients({
  subscription,
  endpoints,
  token,
  instruments,
  onRejected,
}: ClientOptions): Clients {
  const { arm: endpoint, scope } = endpoints;
  const credential = { getToken: async () => token };
  const instrumented = <Client extends { pipeline: Pipeline }>(client: Client) => {
    const { pipeline } = client;
    pipeline.removePolicy({ phase: 'Retry' });
    pipeline.addPolicy(guardToken(new URL(endpoint).origin, token), { phase: 'Serialize' });
    pipeline.addPolicy(apiVersionPolicy, { phase: 'Sign' });
    pipeline.addPolicy(callPolicy(instruments, onRejected), { afterPhase: 'Sign' });
    return client;
  };
  const options = { endpoint, credentialScopes: scope };
  let resources: Promise<ResourceManagementClient> | undefined;
  const network = instrumented(new NetworkManagementClient(credential, subscription, options));
  return {
    compute: instrumented(
      new ComputeManagementClient(credential, subscription, { endpoint, credentials: { scopes: [scope] } }),
    ),
    network,
    async read(path) {
      // The version is filled in on the way out.
      const url = path.startsWith('/')
        ? `${endpoint}${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}?api-version=`
        : path;
      return JSON.parse((await network.sendRequest(createPipelineRequest({ url }))).bodyAsText ?? '');
    },
    resources() {
      resources ??= import('@azure/arm-resources').then((sdk) =>
        instrumented(new sdk.ResourceManagementClient(credential, subscription, options)),
      );
      return resources;
    },
  };
}

/** A reply's links are followed with the token, so they must stay on the endpoint. */
function guardToken(origin: string, { token }: AccessToken): PipelinePolicy {
  return {
    name: 'droverToken',
    async sendRequest(request, next) {
      conceal(token);
      const other = new URL(request.url).origin;
      if (other !== origin)
        throw fault(ErrorClass.TRANSIENT, 'ForeignLink', `a reply from ${origin} links to ${other}`);
      return next(request);
    },
  };
}
