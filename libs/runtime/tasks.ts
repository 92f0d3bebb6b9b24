import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { Logger } from '../service/logger.js';
import type { Clock } from '../util/clock.js';
import { messageOf } from '../util/errors.js';

/** Keeps a task that throws from being run again in a tight loop. */
export const PAUSE_AFTER_ERROR_MS = 1000;

/**
 * The effects under way. A decider asks for an effect for as long as the state calls for it, so a
 * second request for a running one is dropped.
 */
export class Tasks {
  readonly #running = new Map<string, Promise<void>>();
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #finished: (object: ObjectRef) => void;
  #stopped = false;

  constructor(clock: Clock, log: Logger, finished: (object: ObjectRef) => void) {
    this.#clock = clock;
    this.#log = log;
    this.#finished = finished;
  }

  isRunning(object: ObjectRef, task: string): boolean {
    return this.#running.has(`${object.uid}/${task}`);
  }

  run(object: ObjectRef, task: string, work: () => Promise<unknown>): void {
    const key = `${object.uid}/${task}`;
    if (this.#stopped || this.#running.has(key)) return;
    const running = Promise.resolve()
      .then(work)
      .catch((error: unknown) => {
        this.#log.error({ kind: object.kind, name: object.name, task, err: error }, messageOf(error));
        return this.#clock.sleep(PAUSE_AFTER_ERROR_MS);
      })
      .then(() => {
        this.#running.delete(key);
        this.#finished(object);
      });
    this.#running.set(key, running);
  }

  /** Starts no more, and waits for the running ones to record their results. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(this.#running.values());
  }
}
