// A month of churn leaves ten times as many tombstones and launches as there are Machines, and hardly any
// is read again. So they are kept compressed, and a block is unpacked only for a look-up that it can answer.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { nameIn } from '../../eventlog/subjects.js';
import { type StoredShelf_Block as Block, StoredShelf } from '../../gen/fleet/shelf.js';
import { HashIndex, hashOf } from '../../util/hash-index.js';
import type { Launch } from '../launch/state.js';
import type { FormerNode, Grave } from './departed.js';
import { EMPTY_IMAGE, IMAGE_VERSION, readImage, writeImage } from './image.js';

/** What one block holds. */
export interface Bundle {
  graves: Grave[];
  launches: Launch[];
  formerNodes: FormerNode[];
  /** By key. */
  sequences: [string, number][];
}

export class Shelf {
  /** A block never changes, so copies of a fleet share it. */
  #blocks: Block[] = [];
  #index: HashIndex | undefined;
  /** A pass over the fleet unpacks each block at most once, and the next collection frees them all. */
  readonly #unpacked = new WeakMap<Block, WeakRef<Bundle>>();

  put(bundle: Bundle, from: number): void {
    const { launches, ...rest } = bundle;
    const aggregates = launches.map((state) => ({ type: 'launch' as const, state }));
    const texts = [...new Set(textsOf(bundle))];
    const hashes = Buffer.alloc(texts.length * 4);
    for (const [at, text] of texts.entries()) hashes.writeInt32LE(hashOf(text), at * 4);
    const references = [...new Set(launches.flatMap(({ requestOf }) => requestOf ?? []))];
    // The copy lets go of zlib's larger buffer.
    const data = new Uint8Array(deflateRawSync(writeImage({ ...EMPTY_IMAGE, ...rest, aggregates }).data));
    this.#blocks.push({ from, hashes, references, data });
    if (this.#index) this.#enter(this.#index, this.#blocks.length - 1);
  }

  grave(uid: string): Grave | undefined {
    return this.#find(uid, 'graves').findLast(({ tombstone }) => tombstone.ref.uid === uid);
  }

  hadHolderNamed(name: string): boolean {
    return this.#find(name, 'graves').some(({ tombstone: t }) => t.ref.name === name && t.providerId);
  }

  launch(id: string): Launch | undefined {
    return this.#find(id, 'launches').find(({ ref }) => ref.name === id);
  }

  launchesNamedAfter(name: string): Launch[] {
    return this.#find(name, 'launches').filter((launch) => namesIn(launch).includes(name));
  }

  formerNodes(name: string): FormerNode[] {
    return this.#find(name, 'formerNodes').filter((node) => node.name === name);
  }

  /** 0 if there is none. */
  sequenceOf(key: string): number {
    if (this.#blocks.length === 0) return 0;
    let last = 0;
    for (const [each, sequence] of this.#find(nameIn(key), 'sequences'))
      if (each === key) last = Math.max(last, sequence);
    return last;
  }

  references(): string[] {
    return this.#blocks.flatMap(({ references }) => references);
  }

  get isEmpty(): boolean {
    return this.#blocks.length === 0;
  }

  /** Removes all that this horizon concerns, and whatever shares its blocks. */
  takeUpTo(horizon: number): Bundle[] {
    return this.#take(this.#blocks.filter(({ from }) => from <= horizon));
  }

  takeLaunch(id: string): Bundle[] {
    const has = (block: Block) => this.#unpack(block).launches.some(({ ref }) => ref.name === id);
    return this.#take(this.#candidates(id).filter(has));
  }

  copyFrom(other: Shelf): void {
    this.#blocks = [...other.#blocks];
    this.#index = undefined;
  }

  /** As it is now, whenever the pieces are asked for. */
  save(): Iterable<Uint8Array> {
    const blocks = [...this.#blocks];
    return (function* () {
      for (const block of blocks) yield StoredShelf.encode({ blocks: [block] }).finish();
    })();
  }

  load(saved: Uint8Array): void {
    this.#blocks = StoredShelf.decode(saved).blocks;
    this.#index = undefined;
  }

  #take(blocks: Block[]): Bundle[] {
    if (blocks.length === 0) return [];
    const taken = new Set(blocks);
    this.#blocks = this.#blocks.filter((block) => !taken.has(block));
    this.#index = undefined;
    return blocks.map((block) => this.#unpack(block));
  }

  /** Includes all that goes by this text, oldest block first. */
  #find<Part extends keyof Bundle>(text: string, part: Part): Bundle[Part][number][] {
    const blocks = this.#candidates(text);
    return ([] as Bundle[Part][number][]).concat(...blocks.map((block) => this.#unpack(block)[part]));
  }

  #candidates(text: string): Block[] {
    if (this.#blocks.length === 0) return [];
    if (!this.#index) {
      this.#index = new HashIndex();
      for (const at of this.#blocks.keys()) this.#enter(this.#index, at);
    }
    const found = this.#index.get(hashOf(text));
    if (found.length === 0) return [];
    return [...new Set(found)].sort((a, b) => a - b).flatMap((at) => this.#blocks[at] ?? []);
  }

  #enter(index: HashIndex, at: number): void {
    const { buffer, byteOffset, length } = this.#blocks[at]?.hashes ?? new Uint8Array();
    const view = new DataView(buffer, byteOffset, length);
    for (let offset = 0; offset < length; offset += 4) index.add(view.getInt32(offset, true), at);
  }

  #unpack(block: Block): Bundle {
    const known = this.#unpacked.get(block)?.deref();
    if (known) return known;
    const image = readImage({ version: IMAGE_VERSION, data: inflateRawSync(block.data) });
    const { graves, formerNodes, sequences } = image;
    const launches = image.aggregates.flatMap((each) => (each.type === 'launch' ? each.state : []));
    const bundle = { graves, launches, formerNodes, sequences };
    this.#unpacked.set(block, new WeakRef(bundle));
    return bundle;
  }
}

/** The Machines' names, if the launch names its instance after them. */
export const namesIn = ({ footprint, members }: Launch) => (footprint ? members.map(({ name }) => name) : []);

/** A key goes by its name, which its grave or its launch has too. */
function textsOf({ graves, launches, formerNodes }: Bundle): string[] {
  return [
    ...graves.flatMap(({ tombstone: { ref } }) => [ref.uid, ref.name]),
    ...launches.flatMap((launch) => [launch.ref.name, ...namesIn(launch)]),
    ...formerNodes.map(({ name }) => name),
  ];
}
