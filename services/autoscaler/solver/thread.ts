// A search takes seconds on a large cluster, and no pending pod may wait for it.
import { once } from 'node:events';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { chunks } from '../../../libs/util/collections.js';
import { PACKAGE_ROOT } from '../../../libs/util/package-root.js';
import type { Problem, Solution, Solver } from './problem.js';

const SCRIPT = join(PACKAGE_ROOT, 'dist/services/autoscaler/solver/worker.js');
/** To copy so many Nodes with their pods takes a few milliseconds. */
const SITES_AT_A_TIME = 10;

/** Solves one problem at a time. The thread starts with the first, and again after a failure. */
export function solverInThread(stop: AbortSignal): Solver {
  const inTurn = pLimit(1);
  let worker: Worker | undefined;
  const end = () => {
    void worker?.terminate();
    worker = undefined;
  };
  stop.addEventListener('abort', end);

  async function send({ sites, ...rest }: Problem, thread: Worker): Promise<void> {
    for (const part of chunks(sites, SITES_AT_A_TIME)) {
      thread.postMessage(part);
      await setImmediate();
    }
    thread.postMessage(rest);
  }

  return (problem) =>
    inTurn(async () => {
      stop.throwIfAborted();
      worker ??= new Worker(SCRIPT);
      try {
        const [[solution]] = await Promise.all([
          once(worker, 'message', { signal: stop }),
          send(problem, worker),
        ]);
        return solution as Solution;
      } catch (error) {
        end();
        throw error;
      }
    });
}
