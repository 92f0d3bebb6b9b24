import { createHash } from 'node:crypto';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { canonicalProviderId } from '../../providers/provider-id.js';
import { MultiMap } from '../../util/multimap.js';
import type { Tombstone } from './evolve.js';
import type { Redate } from './times.js';

export interface Grave {
  tombstone: Tombstone;
  /** Of the commit that removed the object. */
  sequence: number;
}

/** A Node that a Machine was linked to. */
export interface FormerNode {
  name: string;
  machine: ObjectRef;
  /** Of the commit that ended the link. */
  sequence: number;
}

export interface DepartedImage {
  graves: Grave[];
  formerNodes: FormerNode[];
  released: string[];
  retiredNames: number[];
}

/** Snapshots store these, so this never changes. Two names that collide cost one of them a needless salt. */
const fingerprint = (name: string) => createHash('sha256').update(name).digest().readInt32BE();

/** What is known of the objects that have been removed. */
export class Departed {
  readonly #graves = new Map<string, Grave>();
  readonly #holdersByName = new MultiMap<string, string>();
  readonly #formerNodes = new Map<string, FormerNode>();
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
    const { ref, providerId } = this.grave(uid)?.tombstone ?? {};
    if (!ref) return;
    this.exhume(ref);
    if (providerId?.toLowerCase().endsWith(`/${ref.name}`)) this.retireName(ref.name);
  }

  /** For a grave that is kept elsewhere from now on. */
  exhume({ uid, name }: ObjectRef): void {
    this.#graves.delete(uid);
    this.#holdersByName.move(uid, name, undefined);
  }

  noteFormerNode(node: FormerNode): void {
    if (node.sequence > (this.formerNode(node.name)?.sequence ?? 0)) this.#formerNodes.set(node.name, node);
  }

  formerNode(name: string): FormerNode | undefined {
    return this.#formerNodes.get(name);
  }

  /** Removes those whose link had ended by that commit. */
  takeFormerNodes(upTo: number): FormerNode[] {
    const taken = [...this.#formerNodes.values()].filter(({ sequence }) => sequence <= upTo);
    for (const { name } of taken) this.#formerNodes.delete(name);
    return taken;
  }

  redate(redate: Redate): void {
    for (const [uid, grave] of this.#graves)
      this.#graves.set(uid, { ...grave, tombstone: redate(grave.tombstone) });
  }

  retireName(name: string): void {
    this.#retiredNames.add(fingerprint(name));
  }

  grave(uid: string): Grave | undefined {
    return this.#graves.get(uid);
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
      formerNodes: [...this.#formerNodes.values()],
      released: [...this.#released],
      retiredNames: [...Int32Array.from(this.#retiredNames).sort()],
    };
  }

  restore({ graves, formerNodes, released, retiredNames }: DepartedImage): void {
    for (const node of formerNodes) this.noteFormerNode(node);
    for (const providerId of released) this.#released.add(providerId);
    for (const name of retiredNames) this.#retiredNames.add(name);
    for (const { tombstone, sequence } of graves) this.bury(tombstone, sequence);
  }
}
