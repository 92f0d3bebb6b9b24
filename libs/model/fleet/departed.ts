import { createHash } from 'node:crypto';
import { canonicalProviderId } from '../../providers/provider-id.js';
import { MultiMap } from '../../util/multimap.js';
import type { Tombstone } from './evolve.js';
import type { Redate } from './times.js';

export interface Grave {
  tombstone: Tombstone;
  /** Of the commit that removed the object. */
  sequence: number;
}

export interface DepartedImage {
  graves: Grave[];
  released: string[];
  retiredNames: number[];
}

/** Snapshots store these, so this never changes. Two names that collide cost one of them a needless salt. */
const fingerprint = (name: string) => createHash('sha256').update(name).digest().readInt32BE();

/** What is known of the objects that have been removed. */
export class Departed {
  readonly #graves = new Map<string, Grave>();
  readonly #holdersByName = new MultiMap<string, string>();
  /** Kept for ever, as is the next. */
  readonly #released = new Set<string>();
  /** Four bytes are all that stays of a forgotten Machine whose name an instance has had. */
  readonly #retiredNames = new Set<number>();

  bury(tombstone: Tombstone, sequence: number): void {
    const { ref, providerId, released } = tombstone;
    this.#graves.set(ref.uid, { tombstone, sequence });
    if (providerId) this.#holdersByName.move(ref.uid, undefined, ref.name);
    if (providerId && released) this.#released.add(canonicalProviderId(providerId));
  }

  forget(uid: string): void {
    const { ref, providerId } = this.tombstone(uid) ?? {};
    if (!ref) return;
    this.#graves.delete(uid);
    this.#holdersByName.move(uid, ref.name, undefined);
    if (providerId?.toLowerCase().endsWith(`/${ref.name}`)) this.retireName(ref.name);
  }

  redate(redate: Redate): void {
    for (const [uid, grave] of this.#graves)
      this.#graves.set(uid, { ...grave, tombstone: redate(grave.tombstone) });
  }

  retireName(name: string): void {
    this.#retiredNames.add(fingerprint(name));
  }

  tombstone(uid: string): Tombstone | undefined {
    return this.#graves.get(uid)?.tombstone;
  }

  graves(): Grave[] {
    return [...this.#graves.values()];
  }

  hadHolderNamed(name: string): boolean {
    return this.#holdersByName.get(name).size > 0 || this.#retiredNames.has(fingerprint(name));
  }

  wasReleased(providerId: string): boolean {
    return this.#released.has(canonicalProviderId(providerId));
  }

  image(): DepartedImage {
    return {
      graves: this.graves(),
      released: [...this.#released],
      retiredNames: [...this.#retiredNames].sort((a, b) => a - b),
    };
  }

  restore({ graves, released, retiredNames }: DepartedImage): void {
    for (const providerId of released) this.#released.add(providerId);
    for (const name of retiredNames) this.#retiredNames.add(name);
    for (const { tombstone, sequence } of graves) this.bury(tombstone, sequence);
  }
}
