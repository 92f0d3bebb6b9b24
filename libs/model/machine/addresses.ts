// A Machine's addresses in the form in which they are compared (P4).
import { isIPv6, SocketAddress } from 'node:net';
import type { Machine } from './state.js';

/** Only ASCII has case in DNS. */
export function canonicalDnsName(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replace(/\.$/, '');
}

/** IPv6 has many spellings of one address, and one of them for each IPv4 address. */
export function canonicalIp(address: string): string {
  if (!isIPv6(address)) return address;
  return new SocketAddress({ address, family: 'ipv6' }).address.replace(/^::ffff:(?=\d+\.)/, '');
}

export function addressesOfType(machine: Machine | undefined, ...types: string[]): string[] {
  return (machine?.vm?.instance.addresses ?? []).flatMap(({ type, address }) =>
    types.includes(type) ? address : [],
  );
}

export const internalIpsOf = (machine: Machine | undefined) => addressesOfType(machine, 'InternalIP');

/** With the bare host name, which kubeadm gives a Node where no cloud provider names it. */
export function internalNamesOf(machine: Machine | undefined): string[] {
  const names = addressesOfType(machine, 'InternalDNS').map(canonicalDnsName);
  return [...new Set(names.flatMap((name) => [name, name.replace(/\..*/, '')]))];
}
