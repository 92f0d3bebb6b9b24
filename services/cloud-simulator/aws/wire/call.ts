import { matchesWildcards } from '../../../../libs/util/wildcards.js';
import { digestOf, uuidFrom } from '../../core/environment.js';
import type { CloudCall, LaunchFaults, Reply } from '../../core/gateway.js';
import type { Params } from '../../core/request-log.js';
import type { AwsCloud } from '../model/cloud.js';
import { AwsError } from '../model/errors.js';
import type { ActionContext } from './action.js';
import { API_BY_TARGET, API_BY_VERSION, type Api, EC2 } from './apis.js';
import { nestQuery } from './query.js';
import type { XmlFields } from './xml.js';

export interface AwsRequest extends Pick<ActionContext, 'params' | 'userData'> {
  api: Api | undefined;
  name: string;
}

const CREDENTIAL_SCOPE = /Credential=([^/,\s]+)\/\d{8}\/([^/,\s]+)\/([^/,\s]+)\/aws4_request/;
const UNSIGNED_ACTIONS = new Set(['AssumeRoleWithWebIdentity']);
const STOCK_MESSAGES = new Map([
  ['AuthFailure', 'AWS was not able to validate the provided access credentials'],
  ['InsufficientInstanceCapacity', 'Insufficient capacity.'],
  ['InternalError', 'An internal error has occurred'],
  ['RequestExpired', 'Request has expired.'],
  ['RequestLimitExceeded', 'Request limit exceeded.'],
  ['Throttling', 'Rate exceeded'],
  ['UnauthorizedOperation', 'You are not authorized to perform this operation.'],
]);

export function queryRequest(body: string): AwsRequest {
  const form = new URLSearchParams(body);
  return {
    api: API_BY_VERSION.get(form.get('Version') ?? ''),
    name: form.get('Action') ?? '',
    params: paramsOf(form),
    userData: form.get('UserData') ?? undefined,
  };
}

/** A request in the JSON protocol, whose header `X-Amz-Target` names the API and the action. */
export function jsonRequest(target: string, body: string): AwsRequest {
  const [prefix = '', name = ''] = target.split('.');
  try {
    return { api: API_BY_TARGET.get(prefix), name, params: { ...JSON.parse(body) } };
  } catch {
    throw Object.assign(new Error('The body is not JSON.'), { statusCode: 400 });
  }
}

/** Signatures are not verified: the simulator knows no secret key. */
export function decodeCall(cloud: AwsCloud, request: AwsRequest, authorization = ''): CloudCall {
  const { api = EC2, name, params, userData } = request;
  const action = request.api?.actions.get(name);
  const [, accessKeyId = '', region = '', signedAs] = CREDENTIAL_SCOPE.exec(authorization) ?? [];
  const requestId = uuidFrom(cloud.world.ids);
  const { service } = api;
  const context: ActionContext = { cloud, service, region, accessKeyId, params, userData };

  const invalidAction = () =>
    new AwsError('InvalidAction', `The action ${name} is not valid for this web service.`);
  const answer = (work: () => XmlFields): Reply => {
    try {
      return { status: 200, headers: headersOf(requestId, api), body: api.success(name, work(), requestId) };
    } catch (error) {
      if (error instanceof AwsError) return failureReply(error, requestId, api);
      throw error;
    }
  };
  const perform = (faults: LaunchFaults) => {
    if (!action) throw invalidAction();
    if (!UNSIGNED_ACTIONS.has(name)) authenticate(cloud, api, accessKeyId, signedAs);
    cloud.tidy();
    cloud.limits.admitRequest(service, region, name, Object.values(params).some(Boolean));
    authorize(context, [`${api.signedAs}:${name}`, ...(action.alsoNeeds?.(params) ?? [])]);
    if (params.DryRun === 'true') {
      action.validate?.(context);
      throw new AwsError('DryRunOperation', 'Request would have succeeded, but DryRun flag is set.');
    }
    return action.run(context, faults);
  };

  return {
    facts: { service, action: name, region, accessKeyId, params, requestId },
    perform: (faults) => answer(() => perform(faults)),
    empty: () =>
      answer(() => {
        if (!action) throw invalidAction();
        return action.empty ?? {};
      }),
    fail: ({ code, message, status }) => {
      const refusal = new AwsError(code, message ?? STOCK_MESSAGES.get(code) ?? `Simulated ${code}.`, status);
      try {
        action?.refused?.(context, refusal);
      } catch (error) {
        // The injected error is the answer, even to a request that is wrong in other ways.
        if (!(error instanceof AwsError)) throw error;
      }
      return failureReply(refusal, requestId, api);
    },
  };
}

export function failureReply(error: AwsError, requestId: string, api = EC2): Reply {
  const body = api.failure(error, requestId);
  return { status: error.status, errorCode: error.code, headers: headersOf(requestId, api), body };
}

const headersOf = (requestId: string, { contentType = 'text/xml;charset=UTF-8' }: Api) => ({
  'content-type': contentType,
  'x-amzn-RequestId': requestId,
});

function paramsOf(form: URLSearchParams): Params {
  const pairs = [...form].filter(([name]) => name !== 'Action' && name !== 'Version');
  return nestQuery(
    pairs.map(([name, value]) => {
      if (name === 'UserData') return [name, digestOf(Buffer.from(value, 'base64'))];
      return [name, name === 'WebIdentityToken' ? digestOf(value) : value];
    }),
  );
}

/** To ask who one is takes no right. */
function authorize({ cloud, service, accessKeyId }: ActionContext, rights: string[]): void {
  const { deniedActions } = cloud.world.config;
  const denied = rights.find((right) => deniedActions.some((pattern) => matchesWildcards(pattern, right)));
  if (!denied || denied === 'sts:GetCallerIdentity') return;
  const why = `User: ${cloud.sessions.identify(accessKeyId).arn} is not authorized to perform: ${denied} because no identity-based policy allows the ${denied} action`;
  if (service === 'ec2')
    throw new AwsError('UnauthorizedOperation', `${STOCK_MESSAGES.get('UnauthorizedOperation')} ${why}`);
  throw new AwsError(
    ['kms', 'pricing', 'servicequotas'].includes(service) ? 'AccessDeniedException' : 'AccessDenied',
    why,
  );
}

function authenticate(cloud: AwsCloud, api: Api, accessKeyId: string, signedAs: string | undefined): void {
  if (!signedAs) throw new AwsError('MissingAuthenticationToken', 'Request is missing Authentication Token');
  const ec2 = api.service === 'ec2';
  if (signedAs !== api.signedAs) {
    const message = `Credential should be scoped to correct service: '${api.signedAs}'.`;
    throw new AwsError(ec2 ? 'AuthFailure' : 'SignatureDoesNotMatch', message);
  }
  if (cloud.sessions.hasExpired(accessKeyId)) {
    throw new AwsError(
      ec2 ? 'RequestExpired' : 'ExpiredToken',
      'The security token in the request has expired.',
    );
  }
}
