import type { FastifyError, FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import { uuidFrom } from '../core/environment.js';
import type { Gateway, Reply } from '../core/gateway.js';
import type { Params } from '../core/request-log.js';
import type { AwsCloud } from './model/cloud.js';
import { AwsError } from './model/errors.js';
import { ROUTE53 } from './wire/apis.js';
import { type AwsRequest, decodeCall, failureReply, jsonRequest, queryRequest } from './wire/call.js';
import { ROUTE53_PATHS } from './wire/network/route53.js';
import { parseXmlBody } from './wire/parse-xml.js';

const BODY_LIMIT = 2 * 1024 * 1024;

export function awsRoutes(
  cloud: AwsCloud,
  gateway: Gateway,
  report: (error: unknown) => void,
): FastifyPluginAsync {
  const send = (response: FastifyReply, { status, headers, body }: Reply) =>
    response.code(status).headers(headers).send(body);

  return async (app) => {
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', { parseAs: 'string' }, (_, body, done) => done(null, body));
    app.setErrorHandler<FastifyError>((error, _, response) => {
      const status = error.statusCode ?? 500;
      if (status >= 500) report(error);
      const refusal = new AwsError(status >= 500 ? 'InternalError' : 'InvalidRequest', error.message, status);
      return send(response, failureReply(refusal, uuidFrom(cloud.world.ids)));
    });

    const answer = async (request: AwsRequest, { headers, raw }: FastifyRequest, response: FastifyReply) => {
      const reply = await gateway.handle(decodeCall(cloud, request, headers.authorization));
      if (reply) return send(response, reply);
      response.hijack();
      raw.socket.destroy();
      return response;
    };

    app.post<{ Body?: string }>('/', { bodyLimit: BODY_LIMIT }, (request, response) => {
      const { body = '', headers } = request;
      const target = headers['x-amz-target'];
      return answer(target ? jsonRequest(String(target), body) : queryRequest(body), request, response);
    });
    for (const { action: name, method, path } of ROUTE53_PATHS) {
      app.route<{ Body?: string; Params: Params; Querystring: Params }>({
        method,
        url: `/2013-04-01/${path}`,
        handler: (request, response) => {
          const params = { ...parseXmlBody(request.body ?? ''), ...request.query, ...request.params };
          return answer({ api: ROUTE53, name, params }, request, response);
        },
      });
    }
  };
}
