import { randomUUID } from 'node:crypto';
import { isIP } from 'node:net';
import type { ChannelInterface } from '@grpc/grpc-js';
import {
  type Channel,
  type Client,
  ClientError,
  type ClientMiddleware,
  type CompatServiceDefinition,
  createClientFactory,
  Metadata,
  Status,
} from 'nice-grpc';
import { UserError } from '../util/errors.js';
import { readCredential } from './data-dir.js';
import { clientCredentials } from './grpc-credentials.js';
import { FailoverChannel } from './grpc-failover.js';
import { Link } from './grpc-link.js';
import { ACTOR, AUTHORIZATION, CORRELATION_ID, MESSAGE_LIMITS } from './grpc-metadata.js';
import { type Dial, ReplicaGroup } from './grpc-replicas.js';
import { correlationId } from './logger.js';
import type { Service } from './run-service.js';
import { formatHostPort, parseHostPort, splitAddresses } from './settings.js';

export interface DeadlineOption {
  /** Replaces the connection's deadline for one call. */
  deadlineMs?: number;
}

interface GrpcPeer {
  /** HOST:PORT, or those of several replicas with commas between them. */
  address: string;
  /** With it, the peer must speak TLS. */
  caFile?: string;
  token: string;
  actor: string;
  deadlineMs: number;
  /** How long a call waits for a peer that is starting or restarting. */
  connectMs: number;
}

export interface GrpcConnection<Definition extends CompatServiceDefinition> {
  client: Client<Definition, DeadlineOption>;
  close(): void;
}

/** The call was never sent, so it surely had no effect. */
export class PeerUnreachable extends Error {}

/** What a service shows to the others, and expects of them. */
export function peerAccess({ name, dataDir, settings }: Service<{ grpcCaFile: string }>) {
  return { token: readCredential(dataDir, 'grpc-token'), actor: name, caFile: settings.grpcCaFile };
}

/** Finds a replica that hangs or whose host has gone, which close no connection, within 7 s. */
const QUICK_KEEPALIVE = {
  'grpc.keepalive_time_ms': 2000,
  'grpc.keepalive_timeout_ms': 5000,
  'grpc.keepalive_permit_without_calls': 1,
};

function openChannel({ address, caFile }: GrpcPeer): FailoverChannel {
  const peers = splitAddresses(address).map((text) => {
    const peer = parseHostPort(text);
    if (!peer) throw new UserError(`a gRPC address must be HOST:PORT, not "${text}"`);
    return peer;
  });
  const mayHaveReplicas = peers.length > 1 || peers.some(({ host }) => !isIP(host));
  const tls = caFile ? clientCredentials(caFile) : undefined;
  const dial: Dial = (peer, ip) =>
    new Link(formatHostPort({ host: ip, port: peer.port }), tls?.(), {
      ...MESSAGE_LIMITS,
      'grpc.default_authority': formatHostPort(peer),
      ...(tls && { 'grpc.ssl_target_name_override': peer.host }),
      'grpc.initial_reconnect_backoff_ms': 100,
      'grpc.max_reconnect_backoff_ms': 1000,
      // In the shared pool, a new channel would inherit the stuck connection of the one that it replaces.
      'grpc.use_local_subchannel_pool': 1,
      ...(mayHaveReplicas ? QUICK_KEEPALIVE : { 'grpc.keepalive_time_ms': 20_000 }),
      // A proxy set for the cloud must not see Drover's own traffic and token.
      'grpc.enable_http_proxy': 0,
    });
  return new FailoverChannel(peers.map((peer) => new ReplicaGroup(peer, dial)));
}

function unreachable({ address, caFile }: GrpcPeer, lookUpFailures: string[]): PeerUnreachable {
  const how = caFile ? ` with a certificate for that host from ${caFile}` : '';
  const why = lookUpFailures.length > 0 ? ` (${lookUpFailures.join(', ')})` : '';
  return new PeerUnreachable(`nothing answers at ${address}${how}${why}`);
}

export function connectGrpc<Definition extends CompatServiceDefinition>(
  definition: Definition,
  peer: GrpcPeer,
): GrpcConnection<Definition> {
  const channel = openChannel(peer);

  const prepare: ClientMiddleware<DeadlineOption> = async function* (call, options) {
    const { deadlineMs = peer.deadlineMs, ...rest } = options;
    const metadata = Metadata(rest.metadata)
      .set(AUTHORIZATION, `Bearer ${peer.token}`)
      .set(ACTOR, encodeURIComponent(peer.actor))
      .set(CORRELATION_ID, correlationId() ?? randomUUID());
    const replica = await channel.ready(peer.connectMs);
    if (!replica) throw unreachable(peer, channel.lookUpFailures);

    const cutOff = new AbortController();
    const abort = () => cutOff.abort();
    const timer = setTimeout(abort, deadlineMs);
    if (rest.signal?.aborted) abort();
    rest.signal?.addEventListener('abort', abort);
    try {
      return yield* call.next(call.request, { ...rest, metadata, signal: cutOff.signal });
    } catch (error) {
      if (error instanceof ClientError && error.code === Status.UNAVAILABLE) replica.passOver();
      if (!cutOff.signal.aborted || rest.signal?.aborted) throw error;
      throw new ClientError(call.method.path, Status.DEADLINE_EXCEEDED, `no answer within ${deadlineMs} ms`);
    } finally {
      clearTimeout(timer);
      rest.signal?.removeEventListener('abort', abort);
    }
  };

  return {
    // nice-grpc names the class, but hands the channel to grpc-js, which asks only for the interface.
    client: createClientFactory()
      .use(prepare)
      .create(definition, channel as ChannelInterface as Channel),
    close: () => channel.close(),
  };
}
