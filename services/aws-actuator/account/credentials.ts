import {
  AssumeRoleCommand,
  type AssumeRoleCommandInput,
  AssumeRoleWithWebIdentityCommand,
  type AssumeRoleWithWebIdentityCommandInput,
  type Credentials,
} from '@aws-sdk/client-sts';
import {
  fromEnv,
  fromHttp,
  fromInstanceMetadata,
  fromNodeProviderChain,
} from '@aws-sdk/credential-providers';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { AwsCredentialIdentity } from '@smithy/types';
import { callContext, conceal, inStep } from '../../../libs/cloud-call/call-context.js';
import { CloudFailure, fault } from '../../../libs/cloud-call/failure.js';
import { redact } from '../../../libs/cloud-call/redact.js';
import { readSecretFile, SecretUnavailable } from '../../../libs/cloud-call/secrets.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { messageOf } from '../../../libs/util/errors.js';
import { REASONS } from '../reasons.js';
import { type ClientOptions, createStsClient } from '../sdk/clients.js';
import type { CredentialPlan, HostSource, Role } from './credential-plan.js';

/** Makes the STS calls that the plan needs, each with its event. Caches nothing. */
export async function obtainCredentials(
  plan: CredentialPlan,
  options: ClientOptions,
): Promise<AwsCredentialIdentity> {
  switch (plan.kind) {
    case 'keys': {
      const { accessKeyId, secretAccessKey, sessionToken } = plan;
      return { accessKeyId, secretAccessKey, sessionToken };
    }
    case 'webIdentity':
      return exchangeToken(options, {
        ...inputOf(plan.role),
        WebIdentityToken: await readToken(plan.tokenFile),
      });
    case 'assumeRole': {
      const source = await obtainCredentials(plan.source, options);
      return assumeRole(options, source, { ...inputOf(plan.role), ExternalId: plan.externalId });
    }
    case 'host':
      return fromHost(plan.source);
    case 'defaultChain':
      return fromDefaultChain(options);
  }
}

const HOST_PROVIDERS: Record<HostSource, () => Promise<AwsCredentialIdentity>> = {
  Environment: () => fromEnv()(),
  EcsContainer: () => fromHttp({ maxRetries: 0 })(),
  async Ec2InstanceMetadata() {
    // In the SDK, only the default chain heeds this.
    const { AWS_EC2_METADATA_DISABLED: disabled } = process.env;
    if (disabled && disabled !== 'false') throw new Error('AWS_EC2_METADATA_DISABLED is set');
    return fromInstanceMetadata()();
  },
};

async function fromHost(source: HostSource): Promise<AwsCredentialIdentity> {
  try {
    return await HOST_PROVIDERS[source]();
  } catch (thrown) {
    // The parser's message quotes the reply, which may hold the keys.
    const why = thrown instanceof SyntaxError ? 'its reply is not JSON' : messageOf(thrown);
    throw new SecretUnavailable(
      `its credential_source ${source} failed: ${redact(why, callContext().secrets)}`,
    );
  }
}

/** A new chain each time, since a chain remembers failures and refreshes in the background. */
async function fromDefaultChain(options: ClientOptions): Promise<AwsCredentialIdentity> {
  try {
    return await fromNodeProviderChain({
      ignoreCache: true,
      clientConfig: { maxAttempts: 1, requestHandler: options.transport.requestHandler },
      roleAssumer: (source, input) => assumeRole(options, source, input),
      roleAssumerWithWebIdentity: (input) => exchangeToken(options, input),
    })();
  } catch (thrown) {
    if (thrown instanceof CloudFailure) throw thrown;
    const why = redact(messageOf(thrown), callContext().secrets);
    const message = `there is no credentialsSecret, and the AWS SDK's default chain failed: ${why}`;
    throw fault(ErrorClass.AUTH, 'CredentialsUnavailable', message);
  }
}

function assumeRole(options: ClientOptions, source: AwsCredentialIdentity, input: AssumeRoleCommandInput) {
  conceal(input.ExternalId);
  return askSts(() => createStsClient(options, source).send(new AssumeRoleCommand(input)));
}

function exchangeToken(options: ClientOptions, input: AssumeRoleWithWebIdentityCommandInput) {
  conceal(input.WebIdentityToken);
  return askSts(() => createStsClient(options).send(new AssumeRoleWithWebIdentityCommand(input)));
}

interface StsReply {
  Credentials?: Credentials | undefined;
}

async function askSts(send: () => Promise<StsReply>): Promise<AwsCredentialIdentity> {
  const judge = (output: unknown) => {
    const { AccessKeyId, SecretAccessKey } = (output as StsReply).Credentials ?? {};
    if (AccessKeyId && SecretAccessKey) return undefined;
    return fault(ErrorClass.AUTH, 'CredentialsUnavailable', 'the reply from STS holds no credentials');
  };
  const { Credentials: issued } = await inStep({ failureReason: REASONS.credentials, judge }, send);
  return {
    accessKeyId: issued?.AccessKeyId ?? '',
    secretAccessKey: issued?.SecretAccessKey ?? '',
    sessionToken: issued?.SessionToken,
    expiration: issued?.Expiration,
  };
}

function inputOf({ arn, sessionName = 'drover', durationSeconds }: Role) {
  return { RoleArn: arn, RoleSessionName: sessionName, DurationSeconds: durationSeconds };
}

async function readToken(path: string): Promise<string> {
  const bytes = await readSecretFile(path);
  const token = bytes && legacyHookDecode(bytes).trim();
  if (!token) throw new SecretUnavailable('its web_identity_token_file is missing or empty');
  return token;
}
