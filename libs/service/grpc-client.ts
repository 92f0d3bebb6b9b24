import { randomUUID } from 'node:crypto';
import { isIP } from 'node:net';
import type { ChannelInterface } from '@grpc/grpc-js';
import {
  type Channel,
  ChannelCredentials,
  type Client,
  ClientError,
  type ClientMiddleware,
  type CompatServiceDefinition,
  createChannel,
  createClientFactory,
  Metadata,
  Status,
} from 'nice-grpc';
import { readCredential } from './data-dir.js';
import { FailoverChannel } from './grpc-failover.js';
import { ACTOR, AUTHORIZATION, CORRELATION_ID, MESSAGE_LIMITS } from './grpc-metadata.js';
import { correlationId } from './logger.js';
import type { Service } from './run-service.js';
import { parseHostPort, splitAddresses } from './settings.js';
import { readAuthority } from './tls-files.js';

export interface DeadlineOption {
  /** Replaces the connection's deadline for one call. */
  deadlineMs?: number;
}

export interface GrpcPeer {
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
  const [first, ...others] = splitAddresses(address);
  const mayHaveReplicas = others.length > 0 || !isIP(parseHostPort(first)?.host ?? '');
  const tls = caFile ? ChannelCredentials.createSsl(readAuthority('grpcCaFile', caFile)) : undefined;
  const open = (target: string) =>
    createChannel(target, tls, {
      ...MESSAGE_LIMITS,
      'grpc.initial_reconnect_backoff_ms': 100,
      'grpc.max_reconnect_backoff_ms': 1000,
      'grpc.dns_min_time_between_resolutions_ms': 1000,
      // Its look-up of a TXT record hangs on a network with no way out, and keeps the process from ending.
      'grpc.service_config_disable_resolution': 1,
      ...(mayHaveReplicas ? QUICK_KEEPALIVE : { 'grpc.keepalive_time_ms': 20_000 }),
      // A proxy set for the cloud must not see Drover's own traffic and token.
      'grpc.enable_http_proxy': 0,
    });
  return new FailoverChannel([open(first), ...others.map(open)]);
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
    await channel.ready(new Date(Date.now() + peer.connectMs)).catch(() => {
      const how = peer.caFile ? ` with a certificate for that host from ${peer.caFile}` : '';
      throw new PeerUnreachable(`nothing answers at ${peer.address}${how}`);
    });
    const replica = channel.current;

    const cutOff = new AbortController();
    const abort = () => cutOff.abort();
    const timer = setTimeout(abort, deadlineMs);
    if (rest.signal?.aborted) abort();
    rest.signal?.addEventListener('abort', abort);
    try {
      return yield* call.next(call.request, { ...rest, metadata, signal: cutOff.signal });
    } catch (error) {
      if (error instanceof ClientError && error.code === Status.UNAVAILABLE) channel.passOver(replica);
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
