// Two indexes that spare matching every selector against every pod.
import type { Requirement } from '../resources/selector.js';
import { type Labels, labelOf } from '../resources/selector.js';
import { obtain } from './memo.js';
import type { Resident } from './slot.js';

/** A label that everything selected must carry, with one of these values. */
function anchorOf(requirements: readonly Requirement[]): { key: string; values: Set<string> } | undefined {
  const anchor = requirements.find(({ operator }) => operator === 'In');
  return anchor && { key: anchor.key, values: new Set(anchor.values) };
}

/** Finds the selectors that may select a pod. */
export class SelectorIndex<T> {
  private readonly anchored: { key: string; byValue: Map<string, T[]> }[] = [];
  private readonly others: T[] = [];

  add(requirements: readonly Requirement[], item: T): void {
    const anchor = anchorOf(requirements);
    if (!anchor) {
      this.others.push(item);
      return;
    }
    let entry = this.anchored.find(({ key }) => key === anchor.key);
    if (!entry) {
      entry = { key: anchor.key, byValue: new Map() };
      this.anchored.push(entry);
    }
    for (const value of anchor.values) obtain(entry.byValue, value, (): T[] => []).push(item);
  }

  candidatesFor(labels: Labels | undefined): readonly T[] {
    let found = this.others;
    for (const { key, byValue } of this.anchored) {
      const value = labelOf(labels, key);
      const items = value === undefined ? undefined : byValue.get(value);
      if (items) found = found.length === 0 ? items : found.concat(items);
    }
    return found;
  }
}

/** Finds the pods that a selector may select. A label key is indexed once a selector asks for it. */
export class ResidentIndex {
  private readonly indexes: { key: string; byValue: Map<string, Resident[]> }[] = [];

  constructor(private readonly everyone: () => Resident[]) {}

  update(resident: Resident, change: 1 | -1): void {
    for (const { key, byValue } of this.indexes) file(byValue, key, resident, change);
  }

  candidatesFor(requirements: readonly Requirement[]): Resident[] {
    const anchor = anchorOf(requirements);
    if (!anchor) return this.everyone();
    const byValue = this.indexOn(anchor.key);
    return [...anchor.values].flatMap((value) => byValue.get(value) ?? []);
  }

  private indexOn(key: string): Map<string, Resident[]> {
    const known = this.indexes.find((index) => index.key === key);
    if (known) return known.byValue;
    const byValue = new Map<string, Resident[]>();
    for (const resident of this.everyone()) file(byValue, key, resident, 1);
    this.indexes.push({ key, byValue });
    return byValue;
  }
}

function file(byValue: Map<string, Resident[]>, key: string, resident: Resident, change: 1 | -1): void {
  const value = labelOf(resident.pod.metadata.labels, key);
  if (value === undefined) return;
  const residents = obtain(byValue, value, (): Resident[] => []);
  if (change > 0) residents.push(resident);
  // Undoing takes the newest first.
  else if (residents.at(-1) === resident) residents.pop();
  else residents.splice(residents.lastIndexOf(resident), 1);
}
