import type { Clock } from '../util/clock.js';

const IDLE_MS = 15;
const LONGEST_WAIT_MS = 2000;

interface BatcherOptions<Item> {
  maxSize: number;
  /** True while more items are known to be on their way. */
  expectsMore?: () => boolean;
  /** True if a batch of so many, which began with this item, need not wait for more. */
  isComplete?: (first: Item, count: number) => boolean;
  flush(items: [Item, ...Item[]]): Promise<void>;
}

interface Entry<Item> {
  item: Item;
  settle(flushed: Promise<void>): void;
}

/** Gathers the items that share a key until they stop coming. A key has one flush at a time. */
export class Batcher<Item> {
  readonly #queues = new Map<string, Entry<Item>[]>();
  /** By key: ends the pause of a batch that is being gathered. */
  readonly #hurry = new Map<string, () => void>();
  readonly #clock: Clock;
  readonly #options: BatcherOptions<Item>;

  constructor(clock: Clock, options: BatcherOptions<Item>) {
    this.#clock = clock;
    this.#options = options;
  }

  /** Settles as the flush that takes the item does. */
  add(key: string, item: Item): Promise<void> {
    return new Promise((settle) => {
      const queue = this.#queues.get(key);
      if (queue) queue.push({ item, settle });
      else void this.#serve(key, [{ item, settle }]);
      if (queue && this.#isComplete(queue)) this.#hurry.get(key)?.();
    });
  }

  async #serve(key: string, queue: Entry<Item>[]): Promise<void> {
    this.#queues.set(key, queue);
    while (queue.length > 0) {
      await this.#gather(key, queue);
      const entries = queue.splice(0, this.#options.maxSize);
      const flushed = this.#options.flush(entries.map(({ item }) => item) as [Item, ...Item[]]);
      for (const { settle } of entries) settle(flushed);
      await Promise.allSettled([flushed]);
    }
    this.#queues.delete(key);
  }

  #isComplete(queue: Entry<Item>[]): boolean {
    const { maxSize, isComplete } = this.#options;
    const [first] = queue;
    return queue.length >= maxSize || Boolean(first && isComplete?.(first.item, queue.length));
  }

  async #gather(key: string, queue: Entry<Item>[]): Promise<void> {
    const { expectsMore } = this.#options;
    const deadline = this.#clock.now() + LONGEST_WAIT_MS;
    let seen = 0;
    while (
      !this.#isComplete(queue) &&
      (queue.length > seen || expectsMore?.()) &&
      this.#clock.now() < deadline
    ) {
      seen = queue.length;
      await new Promise<void>((resolve) => {
        this.#hurry.set(key, resolve);
        void this.#clock.sleep(IDLE_MS).then(resolve);
      });
    }
    this.#hurry.delete(key);
  }
}
