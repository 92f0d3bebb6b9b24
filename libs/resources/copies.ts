// Each Machine of a set is served with a whole copy of its template, in every list and watch.
import { MAX_COPIES_BYTES } from './limits.js';

export interface Copies {
  template: unknown;
  count: number;
}

const bytesOf = (template: unknown) => Buffer.byteLength(JSON.stringify(template) ?? '');
const totalOf = ({ template, count }: Copies) => count * bytesOf(template);

/** Why a set may not have these, if so. One that is above the limit already may stay there, or shrink. */
export function excessOf(copies: Copies, before?: Copies): string | undefined {
  const total = totalOf(copies);
  if (total <= MAX_COPIES_BYTES || (before && total <= totalOf(before))) return undefined;
  const { count } = copies;
  const bytes = total / count;
  const inMib = (amount: number) => `${Math.ceil(amount / 2 ** 20)} MiB`;
  return `${count} copies of the ${Math.ceil(bytes / 1024)} KiB template would take ${inMib(total)}, and the limit for a set is ${inMib(MAX_COPIES_BYTES)}; it allows ${mostCopiesOf(copies.template)} Machines with this template`;
}

export function excessOfScale(spec: { template: unknown; replicas: number }, count: number) {
  const { template, replicas } = spec;
  return excessOf({ template, count }, { template, count: replicas });
}

export const mostCopiesOf = (template: unknown) => Math.floor(MAX_COPIES_BYTES / bytesOf(template));
