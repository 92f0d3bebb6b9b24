import { readFileSync } from 'node:fs';
import type { Server } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import type { KubeApi } from '../../../libs/kube/api.js';
import type { Logger } from '../../../libs/service/logger.js';
import { messageOf, UserError } from '../../../libs/util/errors.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { type FrontProxy, readFrontProxy } from './front-proxy.js';

const REFRESH_MS = 30_000;
const FIRST_RETRY_MS = 1000;

interface Pair {
  cert: string;
  key: string;
}

/** The server's certificate and the cluster's front proxy, both of which can be renewed while it runs. */
export class Trust {
  #pair: Pair;
  #proxy: FrontProxy | undefined;
  #proxyRead = false;
  readonly #renewals: ((pair: Pair) => void)[] = [];

  /** `kube` is given only where the API is aggregated. */
  constructor(
    private readonly tlsDir: string,
    private readonly kube: KubeApi | undefined,
  ) {
    this.#pair = readPair(tlsDir);
  }

  get proxy(): FrontProxy | undefined {
    return this.#proxy;
  }

  get pair(): Pair {
    return this.#pair;
  }

  onRenewal(listener: (pair: Pair) => void): void {
    this.#renewals.push(listener);
  }

  /** The front proxy has not been read yet, so a request that it sends cannot be judged. */
  get undecided(): boolean {
    return this.kube !== undefined && !this.#proxyRead;
  }

  get tlsOptions() {
    return {
      ...this.#pair,
      // Never Node's public authorities.
      ca: this.#proxy?.authority ?? [],
      allowPartialTrustChain: true,
      requestCert: this.kube !== undefined,
      // A client without a certificate may have a token.
      rejectUnauthorized: false,
    };
  }

  async keepFresh(server: Server, log: Logger, stopping: AbortSignal): Promise<void> {
    let lastComplaint = '';
    while (!stopping.aborted) {
      const results = await Promise.allSettled([this.#renewPair(server), this.#renewProxy(server)]);
      const complaint = results
        .flatMap((result) => (result.status === 'rejected' ? messageOf(result.reason) : []))
        .join('; ');
      if (complaint && complaint !== lastComplaint) log.warn(complaint);
      lastComplaint = complaint;
      await sleep(this.kube && !this.#proxy ? FIRST_RETRY_MS : REFRESH_MS, undefined, { ref: false });
    }
  }

  async #renewPair(server: Server): Promise<void> {
    const pair = readPair(this.tlsDir);
    if (jsonEqual(pair, this.#pair)) return;
    this.#pair = pair;
    for (const listener of this.#renewals) listener(pair);
    server.setSecureContext(this.tlsOptions);
  }

  async #renewProxy(server: Server): Promise<void> {
    if (!this.kube) return;
    const proxy = await readFrontProxy(this.kube).catch((error: unknown) => {
      throw new Error(`cannot read how the cluster's front proxy authenticates: ${messageOf(error)}`);
    });
    const earlier = this.#proxy;
    this.#proxy = proxy;
    this.#proxyRead = true;
    if (proxy?.authority !== earlier?.authority) {
      server.setSecureContext(this.tlsOptions);
      // A connection was judged once, by the authority of its time.
      if (earlier) server.closeAllConnections();
    }
    if (!proxy)
      throw new Error('kube-apiserver has no --requestheader-client-ca-file, so it cannot aggregate an API');
  }
}

function readPair(folder: string): Pair {
  try {
    const read = (name: string) => readFileSync(join(folder, name), 'utf8');
    const pair = { cert: read('tls.crt'), key: read('tls.key') };
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw new UserError(`cannot use tls.crt and tls.key in ${folder}: ${messageOf(error)}`);
  }
}
