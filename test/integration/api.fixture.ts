// The api service's routes and the controller's deciders in one process, on a log in memory.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { ClientError, ServerError } from 'nice-grpc';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { issue, newAuthority } from '../../cli/up/cluster/certificates.js';
import {
  CheckRemovalsRequest,
  CheckRemovalsResponse,
  RemoveRequest,
  RemoveResponse,
  WriteRequest,
  WriteResponse,
} from '../../libs/gen/drover/v1/objects.js';
import { Readiness } from '../../libs/service/readiness.js';
import { tokenReader } from '../../services/api/access/tokens.js';
import { Projection } from '../../services/api/projection/projection.js';
import { WATCH_LIMITS } from '../../services/api/read/watch.js';
import { apiSeries } from '../../services/api/series.js';
import { apiServer } from '../../services/api/server.js';
import { objectsService } from '../../services/machine-controller/objects/service.js';
import { Cloud } from '../../services/machine-controller/shell/cloud.js';
import { Story } from '../../services/machine-controller/shell/story.fixture.js';
import { NAMESPACE } from '../support/manifests.js';

const ROOT = `/apis/machine.openshift.io/v1beta1/namespaces/${NAMESPACE}`;
export const [MACHINES, SETS] = [`${ROOT}/machines`, `${ROOT}/machinesets`];
export const EVENTS = `/api/v1/namespaces/${NAMESPACE}/events`;

const authority = await newAuthority('test');
const pair = await issue(authority, { user: 'api' }, ['127.0.0.1']);

/** A Story that keeps its commits, and hands each to whoever follows. */
function recordedStory() {
  const story = Object.assign(new Story(), {
    log: [],
    followers: [],
    findSecret: async () => ({ result: { $case: 'exists', value: true } }),
  });
  const apply = story.fleet.apply.bind(story.fleet);
  story.fleet.apply = (stored) => {
    story.log.push(stored);
    for (const follower of story.followers) follower.apply(stored);
    return apply(stored);
  };
  return story;
}

function asOverGrpc(error): never {
  throw error instanceof ServerError ? new ClientError('', error.code, error.details) : error;
}

function objectsOf(story) {
  const change = async (ref, _origin, decide) => {
    const decision = decide(story.world);
    story.commit(decision.object ?? story.fleet.get(ref)?.state.ref, decision.events);
    return decision;
  };
  const store = { change, world: () => story.world };
  const context = { signal: new AbortController().signal };
  const cloud = new Cloud(new Map([['aws', { findSecret: () => story.findSecret() }]]), story.fleet);
  const service = objectsService({
    store,
    cloud,
    fleet: story.fleet,
    newId: randomUUID,
    upToDate: async () => {},
  });
  return {
    write: async (given) =>
      WriteResponse.create(await service.write(WriteRequest.create(given), context).catch(asOverGrpc)),
    remove: async (given) =>
      RemoveResponse.create(await service.remove(RemoveRequest.create(given), context)),
    checkRemovals: async (given) =>
      CheckRemovalsResponse.create(await service.checkRemovals(CheckRemovalsRequest.create(given), context)),
  };
}

/** Starting another on the same story is a restart. `log` replaces what it replays. */
export async function startApi({
  story = recordedStory(),
  log = story.log,
  capacity,
  limits,
  ...ports
} = {}) {
  const projection = new Projection(story.log.length, capacity);
  for (const stored of log) projection.apply(stored);
  story.followers.push(projection);
  const tokenUser = tokenReader({ admin: 'admin', viewer: 'viewer' });
  const series = apiSeries();
  const app = apiServer(
    {
      projection,
      objects: objectsOf(story),
      catchUp: async () => {},
      readiness: new Readiness(),
      authenticate: ({ headers }) => tokenUser(headers.authorization),
      allowNamespaceDeletion: false,
      watchLimits: { ...WATCH_LIMITS, ...limits },
      series,
      recordRefusal: async () => {},
      log: pino({ level: 'error' }),
      ...ports,
    },
    pair,
  );
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => app.close());

  async function open(method: string, path: string, body?: unknown, headers = {}) {
    const payload = typeof body === 'string' || Buffer.isBuffer(body) ? body : (JSON.stringify(body) ?? '');
    const given = payload && {
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(payload),
    };
    const options = {
      method,
      ca: authority.cert,
      headers: { authorization: 'Bearer admin', ...given, ...headers },
    };
    const [response] = await once(request(url + path, options).end(payload), 'response');
    return response;
  }
  async function send(...call: Parameters<typeof open>) {
    const response = await open(...call);
    return { code: response.statusCode, headers: response.headers, body: JSON.parse(await text(response)) };
  }
  const patcher = (type: string) => (path: string, body: unknown) =>
    send('PATCH', path, body, { 'content-type': `application/${type}` });

  return {
    story,
    projection,
    series,
    open,
    send,
    get: async (path: string, headers = {}) => (await send('GET', path, undefined, headers)).body,
    merge: patcher('merge-patch+json'),
    jsonPatch: patcher('json-patch+json'),
    apply: (path: string, manager: string, body: unknown, query = '') =>
      patcher('apply-patch+yaml')(`${path}?fieldManager=${manager}${query}`, body),
    async watch(path: string, query = '') {
      const response = await open('GET', `${path}?watch=true&${query}`);
      onTestFinished(() => void response.destroy());
      const lines = createInterface({ input: response })
        .on('error', () => 'the test has ended')
        [Symbol.asyncIterator]();
      const next = async () => JSON.parse((await lines.next()).value);
      /** The next events, each as "TYPE name". */
      const take = async (count: number) => {
        const taken = [];
        while (taken.length < count) taken.push(await next());
        return taken.map(({ type, object }) => `${type} ${object.metadata.name ?? object.code}`);
      };
      return { next, take };
    },
  };
}
