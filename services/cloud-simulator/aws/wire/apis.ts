import type { AwsError } from '../model/errors.js';
import type { AwsService } from '../model/rate-limits.js';
import type { Action } from './action.js';
import { iamActions, keyPairActions, kmsActions } from './attachments.js';
import { ec2Actions } from './ec2.js';
import { elbActions, elbv2Actions } from './elb.js';
import { balancingActions } from './network/balancing.js';
import { gatewayActions } from './network/gateways.js';
import { route53Actions } from './network/route53.js';
import { routingActions } from './network/routing.js';
import { vpcActions } from './network/vpcs.js';
import { noticeActions } from './notices.js';
import { offeringActions, pricingActions } from './prices.js';
import { quotaActions } from './service-quotas.js';
import { stsActions } from './sts.js';
import { type XmlFields, xmlDocument } from './xml.js';

export interface Api {
  service: AwsService;
  /** The service's name in a signature. */
  signedAs: string;
  actions: Map<string, Action>;
  /** XML unless given. */
  contentType?: string;
  success(action: string, result: XmlFields, requestId: string): string;
  failure(error: AwsError, requestId: string): string;
}

export const EC2: Api = {
  service: 'ec2',
  signedAs: 'ec2',
  actions: new Map(
    Object.entries({
      ...ec2Actions,
      ...noticeActions,
      ...offeringActions,
      ...keyPairActions,
      ...vpcActions,
      ...gatewayActions,
      ...routingActions,
    }),
  ),
  success: (action, result, requestId) =>
    xmlDocument(
      `${action}Response`,
      'http://ec2.amazonaws.com/doc/2016-11-15/',
      { requestId, ...result },
      'item',
    ),
  failure: ({ code, message }, RequestID) =>
    xmlDocument(
      'Response',
      undefined,
      { Errors: { Error: { Code: code, Message: message } }, RequestID },
      'item',
    ),
};

function queryApi(
  service: AwsService,
  signedAs: string,
  version: string,
  actions: Record<string, Action>,
): Api {
  const namespace = `https://${signedAs}.amazonaws.com/doc/${version}/`;
  const document = (root: string, fields: XmlFields) => xmlDocument(root, namespace, fields, 'member');
  return {
    service,
    signedAs,
    actions: new Map(Object.entries(actions)),
    success: (action, result, RequestId) =>
      document(`${action}Response`, { [`${action}Result`]: result, ResponseMetadata: { RequestId } }),
    failure: ({ code, message, status }, RequestId) =>
      document('ErrorResponse', {
        Error: { Type: status < 500 ? 'Sender' : 'Receiver', Code: code, Message: message },
        RequestId,
      }),
  };
}

/** Its errors have the Query protocol's shape. Its lists name their entries in the singular. */
export const ROUTE53: Api = {
  ...queryApi('route53', 'route53', '2013-04-01', route53Actions),
  success: (action, result) =>
    xmlDocument(`${action}Response`, 'https://route53.amazonaws.com/doc/2013-04-01/', result, (list) =>
      list.slice(0, -1),
    ),
};

/** All share one address, and the version tells them apart. */
export const API_BY_VERSION = new Map([
  ['2016-11-15', EC2],
  ['2012-06-01', queryApi('elb', 'elasticloadbalancing', '2012-06-01', elbActions)],
  [
    '2015-12-01',
    queryApi('elbv2', 'elasticloadbalancing', '2015-12-01', { ...elbv2Actions, ...balancingActions }),
  ],
  ['2010-05-08', queryApi('iam', 'iam', '2010-05-08', iamActions)],
  ['2011-06-15', queryApi('sts', 'sts', '2011-06-15', stsActions)],
]);

function jsonApi(service: AwsService, actions: Record<string, Action>): Api {
  return {
    service,
    signedAs: service,
    actions: new Map(Object.entries(actions)),
    contentType: 'application/x-amz-json-1.1',
    success: (_, result) => JSON.stringify(result),
    failure: ({ code, message }) => JSON.stringify({ __type: code, Message: message }),
  };
}

export const API_BY_TARGET = new Map([
  ['ServiceQuotasV20190624', jsonApi('servicequotas', quotaActions)],
  ['TrentService', jsonApi('kms', kmsActions)],
  ['AWSPriceListService', jsonApi('pricing', pricingActions)],
]);
