import { MultiMap } from '../../../libs/util/multimap.js';
import type { Trace } from './traced-fleet.js';

/** A view that reads more objects than this, as a large set's does, is not made anew for each commit. */
const CHEAP_COST = 50;

/** The rows whose views read the same things, as nearly all of a set's Machines do. */
interface Group {
  signature: string;
  topics: string[];
  costly: boolean;
  keys: Set<string>;
}

/** Which rows depend on which topics. */
export class Readers {
  readonly #bySignature = new Map<string, Group>();
  readonly #byKey = new Map<string, Group>();
  readonly #byTopic = new MultiMap<string, Group>();
  #sawCostly = false;

  /** Whether any row has been costly so far. */
  get sawCostly(): boolean {
    return this.#sawCostly;
  }

  of(topic: string): Iterable<Pick<Group, 'costly' | 'keys'>> {
    return this.#byTopic.get(topic);
  }

  /** Without a trace, the row has gone. */
  note(key: string, trace: Trace | undefined): void {
    const [before, after] = [this.#byKey.get(key), trace && this.#groupFor(trace)];
    if (before === after) return;
    after?.keys.add(key);
    if (after) this.#byKey.set(key, after);
    else this.#byKey.delete(key);
    if (!before?.keys.delete(key) || before.keys.size > 0) return;
    this.#bySignature.delete(before.signature);
    for (const topic of before.topics) this.#byTopic.move(before, topic, undefined);
  }

  #groupFor({ topics, cost }: Trace): Group {
    const costly = cost > CHEAP_COST;
    this.#sawCostly ||= costly;
    const signature = `${costly}\n${topics.join('\n')}`;
    const known = this.#bySignature.get(signature);
    if (known) return known;
    const group = { signature, topics, costly, keys: new Set<string>() };
    this.#bySignature.set(signature, group);
    for (const topic of topics) this.#byTopic.move(group, undefined, topic);
    return group;
  }
}
