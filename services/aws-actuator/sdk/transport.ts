import type { EC2ClientConfig } from '@aws-sdk/client-ec2';
import { createAgent } from '../../../libs/cloud-call/agents.js';
import type { ProxySettings } from '../../../libs/cloud-call/proxy-settings.js';

/** Shorter than AWS keeps an idle connection, so that no request meets one that is closing. */
const IDLE_CONNECTION_MS = 5000;

/** The connections that all clients share. The rate limiters bound their number. */
export interface Transport {
  requestHandler: EC2ClientConfig['requestHandler'];
  /** Cuts off the calls in flight too. */
  close(): void;
}

export function httpTransport(callTimeoutMs: number, proxies?: ProxySettings): Transport {
  const options = { keepAlive: true, timeout: IDLE_CONNECTION_MS };
  const httpAgent = createAgent('http:', options, proxies);
  const httpsAgent = createAgent('https:', options, proxies);
  return {
    requestHandler: {
      httpAgent,
      httpsAgent,
      // The first ends with the reply's headers. The second catches a body that stalls.
      requestTimeout: callTimeoutMs,
      socketTimeout: callTimeoutMs,
      throwOnRequestTimeout: true,
    },
    close() {
      httpAgent.destroy();
      httpsAgent.destroy();
    },
  };
}
