import { type ClientRequest, Agent as HttpAgent } from 'node:http';
import { type AgentOptions, Agent as HttpsAgent } from 'node:https';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { Agent, type AgentConnectOpts } from 'agent-base';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { isExempt, type ProxySettings } from './proxy-settings.js';

type Protocol = 'http:' | 'https:';

/** The connections to a cloud's endpoints of one protocol: direct, or through the proxy. */
export function createAgent(protocol: Protocol, options: AgentOptions, proxies?: ProxySettings): HttpAgent {
  const direct = protocol === 'https:' ? new HttpsAgent(options) : new HttpAgent(options);
  const proxy = proxies?.[protocol];
  if (!proxy) return direct;
  // HttpProxyAgent rewrites a request only as it connects, so it must not keep connections.
  const proxied = protocol === 'https:' ? new Tunnels(proxy, options) : new HttpProxyAgent(proxy);
  return new Router(protocol, options, { direct, proxied, noProxy: proxies.noProxy });
}

interface Routes {
  direct: HttpAgent;
  proxied: HttpAgent;
  noProxy: string[];
}

class Router extends Agent {
  readonly #routes: Routes;

  constructor(protocol: Protocol, options: AgentOptions, routes: Routes) {
    super(options);
    this.protocol = protocol;
    this.#routes = routes;
  }

  override isSecureEndpoint(): boolean {
    return this.protocol === 'https:';
  }

  override connect(_: ClientRequest, { host = '', port }: AgentConnectOpts): HttpAgent {
    const { direct, proxied, noProxy } = this.#routes;
    return isExempt(noProxy, host, Number(port)) ? direct : proxied;
  }

  override destroy(): void {
    this.#routes.direct.destroy();
    this.#routes.proxied.destroy();
  }
}

/** The library would pass a proxy's refusal off as the cloud's reply, though nothing reached the cloud. */
class Tunnels extends HttpsProxyAgent<string> {
  override async connect(request: ClientRequest, options: AgentConnectOpts) {
    const unreachable = (why: string) =>
      Object.assign(new Error(`the proxy ${this.proxy.host} ${why}`), {
        code: 'ECONNREFUSED',
        syscall: 'connect',
      });
    let status = 0;
    request.once('proxyConnect', ({ statusCode }: { statusCode: number }) => {
      status = statusCode;
    });
    // For an endpoint named by its address, the library would check the certificate against the proxy's name.
    const checked = {
      ...options,
      checkServerIdentity: (_: string, peer: PeerCertificate) =>
        checkServerIdentity(options.host ?? '', peer),
    };
    const socket = await super.connect(request, checked).catch((error: NodeJS.ErrnoException) => {
      throw unreachable(`failed: ${error.code ?? error.message}`);
    });
    if (status === 200) return socket;
    socket.destroy();
    throw unreachable(`refused a tunnel to ${options.host} with HTTP ${status}`);
  }
}
