import { Agent as HttpAgent, request as httpRequest, type IncomingMessage } from 'node:http';
import { Agent as HttpsAgent, request as httpsRequest, type RequestOptions } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf, UserError } from '../util/errors.js';
import type { KubeStatus } from './objects.js';

/** Stands for a kubeconfig file: the pod's own service account. */
export const IN_CLUSTER = 'in-cluster';

const MAX_SOCKETS = 32;

export interface RequestExtras {
  query?: Record<string, string | undefined>;
  body?: unknown;
  /** For PATCH; a JSON merge patch unless given. */
  contentType?: string;
  /** Whom to impersonate. */
  as?: { user: string; groups?: string[] };
}

interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

export interface KubeApi {
  /** Throws a KubeError for any status but 2xx. */
  request<T>(method: string, path: string, extras?: RequestExtras): Promise<T>;
  /** Ends when the server ends the watch. */
  watch<T>(path: string, query: RequestExtras['query'], signal: AbortSignal): AsyncIterable<WatchEvent<T>>;
}

/** The API server answered, and refused. */
export class KubeError extends Error {
  readonly code: number;
  readonly status: KubeStatus;

  constructor(code: number, status: KubeStatus) {
    super(status.message ?? `HTTP ${code}`);
    this.code = code;
    this.status = status;
  }
}

/** For `.catch`: turns these status codes into undefined. */
export function tolerate(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof KubeError && codes.includes(error.code)) return undefined;
    throw error;
  };
}

/** A path whose inserted names stay single segments. */
export function apiPath(parts: TemplateStringsArray, ...names: string[]): string {
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

export const nodePath = (name: string) => apiPath`/api/v1/nodes/${name}`;

/**
 * The official client reads the kubeconfig and supplies credentials. Requests go around its generated
 * APIs, which open a new TLS connection for each call and have no deadline.
 */
export async function openKubeApi(kubeconfig: string, timeoutMs: number): Promise<KubeApi> {
  const { config, server } = await loadConfig(kubeconfig);
  const secure = server.startsWith('https:');
  const Agent = secure ? HttpsAgent : HttpAgent;
  const pool = new Agent({ keepAlive: true, maxSockets: MAX_SOCKETS });

  async function send(method: string, path: string, extras: RequestExtras, signal?: AbortSignal) {
    const url = new URL(server.replace(/\/+$/, '') + path);
    for (const [key, value] of Object.entries(extras.query ?? {}))
      if (value) url.searchParams.set(key, value);
    const contentType =
      extras.contentType ?? `application/${method === 'PATCH' ? 'merge-patch+json' : 'json'}`;
    const options: RequestOptions = {
      method,
      signal,
      headers: {
        'content-type': contentType,
        'user-agent': 'drover',
        ...(extras.as && { 'impersonate-user': extras.as.user, 'impersonate-group': extras.as.groups ?? [] }),
      },
    };
    await config.applyToHTTPSOptions(options);
    // A watch holds its socket for long, so it stays out of the pool.
    if (!signal && !config.getCurrentCluster()?.proxyUrl) options.agent = pool;

    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = (secure ? httpsRequest : httpRequest)(url, options, resolve).on('error', reject);
      // The clock starts with the socket, so that waiting for the pool is not held against the server.
      request.once('socket', () => {
        const timer = setTimeout(
          () => request.destroy(new Error(`no answer within ${timeoutMs} ms`)),
          timeoutMs,
        );
        request
          .once(signal ? 'response' : 'close', () => clearTimeout(timer))
          .once('error', () => clearTimeout(timer));
      });
      const body = extras.body === undefined ? undefined : JSON.stringify(extras.body);
      // Node gives a DELETE no length, and the server would take its body for the next request.
      if (body) request.setHeader('content-length', Buffer.byteLength(body));
      request.end(body);
    });
    const code = response.statusCode ?? 0;
    if (code >= 300) throw new KubeError(code, parseStatus(await text(response)));
    return response;
  }

  return {
    request: async (method, path, extras = {}) => JSON.parse(await text(await send(method, path, extras))),

    async *watch(path, query, signal) {
      const response = await send('GET', path, { query: { ...query, watch: 'true' } }, signal);
      try {
        for await (const line of createInterface({ input: response })) {
          const event = JSON.parse(line);
          if (event.type === 'ERROR') throw new KubeError(event.object.code, event.object);
          yield event;
        }
        if (!response.complete) throw new Error('the watch was cut off');
      } finally {
        response.destroy();
      }
    },
  };
}

/** Only the file that is named: the user's own ~/.kube/config is never picked up unasked. */
async function loadConfig(kubeconfig: string): Promise<{ config: KubeConfig; server: string }> {
  // Loading the client takes most of a second, which a Drover without a cluster is spared.
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  try {
    if (kubeconfig === IN_CLUSTER) config.loadFromCluster();
    else config.loadFromFile(kubeconfig);
  } catch (error) {
    // After its first line, a YAML error quotes the file, which holds credentials.
    throw new UserError(`cannot read the kubeconfig ${kubeconfig}: ${messageOf(error).split('\n')[0]}`);
  }
  const server = config.getCurrentCluster()?.server;
  if (!server || !URL.canParse(server))
    throw new UserError(`the kubeconfig ${kubeconfig} has no current context with a server`);
  return { config, server };
}

function parseStatus(body: string): KubeStatus {
  try {
    return { ...JSON.parse(body) };
  } catch {
    return {};
  }
}
