import type { PipelinePolicy } from '@azure/core-rest-pipeline';
import { type AccessToken, ClientAssertionCredential, ClientSecretCredential } from '@azure/identity';
import { callContext, conceal, inStep } from '../../../libs/cloud-call/call-context.js';
import { CloudFailure, fault } from '../../../libs/cloud-call/failure.js';
import { redact } from '../../../libs/cloud-call/redact.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { messageOf } from '../../../libs/util/errors.js';
import { REASONS } from '../reasons.js';
import type { Endpoints } from '../sdk/clients.js';
import { type Credentials, readFederatedToken } from './credentials.js';

/** Each login has a credential of its own, so that MSAL caches nothing and calls nobody in the background. */
export async function logIn(
  { tenant, client, proof }: Credentials,
  endpoints: Endpoints,
  policy: PipelinePolicy,
): Promise<AccessToken> {
  // MSAL puts its own vague error in place of whatever the pipeline throws.
  let failure: CloudFailure | undefined;
  const witness: PipelinePolicy = {
    name: policy.name,
    sendRequest: (request, next) =>
      policy.sendRequest(request, next).catch((thrown: unknown) => {
        if (thrown instanceof CloudFailure) failure = thrown;
        throw thrown;
      }),
  };
  const options = {
    authorityHost: endpoints.login,
    disableInstanceDiscovery: true,
    retryOptions: { maxRetries: 0 },
    additionalPolicies: [{ policy: witness, position: 'perRetry' as const }],
  };
  const secret = 'clientSecret' in proof ? proof.clientSecret : await readFederatedToken(proof.tokenFile);
  conceal(secret);
  try {
    const credential =
      'clientSecret' in proof
        ? new ClientSecretCredential(tenant, client, secret, options)
        : new ClientAssertionCredential(tenant, client, async () => secret, options);
    return await inStep({ failureReason: REASONS.credentials, judge: undefined }, () =>
      credential.getToken(endpoints.scope),
    );
  } catch (thrown) {
    throw failure ?? fault(ErrorClass.AUTH, 'LoginFailed', redact(messageOf(thrown), callContext().secrets));
  }
}
