import { createAgent } from '../../../libs/cloud-call/agents.js';
import type { ProxySettings } from '../../../libs/cloud-call/proxy-settings.js';

/** Shorter than AWS keeps an idle connection, so that no request meets one that is closing. */
const IDLE_CONNECTION_MS = 5000;

/** The connections that all clients share. The rate limiters bound their number. */
export class Transport {
  readonly requestHandler;

  constructor(callTimeoutMs: number, proxies?: ProxySettings) {
    const options = { keepAlive: true, timeout: IDLE_CONNECTION_MS };
    this.requestHandler = {
      httpAgent: createAgent('http:', options, proxies),
      httpsAgent: createAgent('https:', options, proxies),
      // The first ends with the reply's headers. The second catches a body that stalls.
      requestTimeout: callTimeoutMs,
      socketTimeout: callTimeoutMs,
      throwOnRequestTimeout: true,
    };
  }

  /** Cuts off the calls in flight too. */
  close(): void {
    this.requestHandler.httpAgent.destroy();
    this.requestHandler.httpsAgent.destroy();
  }
}
