import { isIPv4 } from 'node:net';
import { isSubnetCidr, usableRange } from '../../../core/addresses.js';
import { AwsError, invalidValue } from '../errors.js';

function boundsOf(cidr: string): { from: number; to: number } {
  const { first, count } = usableRange(cidr);
  return { from: first - 4, to: first + count };
}

export function checkBlock(cidr: string, rangeCode: string): void {
  if (!/\/\d+$/.test(cidr) || !isIPv4(cidr.replace(/\/\d+$/, ''))) {
    throw invalidValue(`Value (${cidr}) for parameter cidrBlock is invalid. This is not a valid CIDR block.`);
  }
  if (!isSubnetCidr(cidr)) throw new AwsError(rangeCode, `The CIDR '${cidr}' is invalid.`);
}

export const contains = (outer: string, inner: string): boolean =>
  boundsOf(outer).from <= boundsOf(inner).from && boundsOf(inner).to <= boundsOf(outer).to;

export function checkQuota(used: number, quota: number, code: string, things: string): void {
  if (used >= quota) throw new AwsError(code, `The maximum number of ${things} has been reached.`);
}

export const hasDependencies = (noun: string, id: string): AwsError =>
  new AwsError('DependencyViolation', `The ${noun} '${id}' has dependencies and cannot be deleted.`);

export const differentNetworks = (one: string, other: string): AwsError =>
  invalidValue(`${one} and ${other} belong to different networks`);
