// HTTPS_PROXY, HTTP_PROXY and NO_PROXY, read as Go reads them, since OpenShift writes them for Go.
import { BlockList, isIP } from 'node:net';
import { UserError } from '../util/errors.js';

export interface ProxySettings {
  /** By the protocol of the endpoint. */
  'https:'?: URL;
  'http:'?: URL;
  noProxy: string[];
}

export function proxySettingsOf(env: NodeJS.ProcessEnv): ProxySettings {
  const read = (name: string) => (env[name] || env[name.toLowerCase()] || '').trim();
  const proxy = (name: string) => {
    const text = read(name);
    if (text === '') return undefined;
    const url = URL.parse(text.includes('://') ? text : `http://${text}`);
    // The value may hold a password, so it is not quoted.
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
      throw new UserError(`${name} must be an http:// or https:// URL, such as http://proxy.example:3128`);
    return url;
  };
  const noProxy = read('NO_PROXY')
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  return { 'https:': proxy('HTTPS_PROXY'), 'http:': proxy('HTTP_PROXY'), noProxy };
}

export function isExempt(noProxy: string[], host: string, port: number): boolean {
  const name = host.toLowerCase().replace(/^\[|\]$|\.$/g, '');
  return noProxy.some((entry) => {
    const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
    if (onlyPort && Number(onlyPort) !== port) return false;
    const pattern = bracketed ?? plain ?? entry;
    return pattern === '*' || (isIP(name) ? isInRange(name, pattern) : isInDomain(name, pattern));
  });
}

/** A leading dot leaves the domain's own name out. */
function isInDomain(name: string, pattern: string): boolean {
  const domain = pattern.replace(/^\*?\./, '');
  return name.endsWith(`.${domain}`) || name === pattern;
}

function isInRange(address: string, pattern: string): boolean {
  const [base = '', bits] = pattern.split('/');
  if (isIP(base) !== isIP(address)) return false;
  const [family, width] = isIP(base) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (bits !== undefined && !(/^\d+$/.test(bits) && Number(bits) <= width)) return false;
  const range = new BlockList();
  range.addSubnet(base, Number(bits ?? width), family);
  return range.check(address, family);
}
