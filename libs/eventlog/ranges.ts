// Sets of sequences, as ranges.
import type { SequenceRange } from '../gen/drover/v1/snapshot.js';

export const sizeOf = ({ first, last }: SequenceRange) => last - first + 1;

export const contains = (outer: SequenceRange, inner: SequenceRange) =>
  outer.first <= inner.first && inner.last <= outer.last;

/** What is left of `range` without `others`, which are in order. */
export function without(range: SequenceRange, others: SequenceRange[]): SequenceRange[] {
  const left: SequenceRange[] = [];
  let first = range.first;
  for (const other of others) {
    if (other.last < first || other.first > range.last) continue;
    if (other.first > first) left.push({ first, last: other.first - 1 });
    first = other.last + 1;
  }
  return first <= range.last ? [...left, { first, last: range.last }] : left;
}

/** Adds a range that begins no earlier than any of `ranges`. */
export function extend(ranges: SequenceRange[], { first, last }: SequenceRange): void {
  const previous = ranges.at(-1);
  if (previous && previous.last >= first - 1) previous.last = Math.max(previous.last, last);
  else ranges.push({ first, last });
}

export function union(ranges: SequenceRange[]): SequenceRange[] {
  const joined: SequenceRange[] = [];
  for (const range of ranges.toSorted((a, b) => a.first - b.first)) extend(joined, range);
  return joined;
}
