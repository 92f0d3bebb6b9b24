import { isDeepStrictEqual } from 'node:util';
import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { checkpointOf, stateOf } from '../../support/checkpoints.js';

/** In commits. A run has too few for the product's own. */
export const SHELVE_EVERY = 20;
const CHECKPOINT_EVERY = 100;

/** Folds the log as a process would that keeps starting again from its last checkpoint. */
export class Restarter {
  #fleet = new Fleet(SHELVE_EVERY);

  apply(stored: StoredCommit): void {
    this.#fleet.apply(stored);
    if (stored.sequence % CHECKPOINT_EVERY > 0) return;
    const checkpoint = checkpointOf(this.#fleet);
    this.#fleet = new Fleet(SHELVE_EVERY);
    this.#fleet.apply(checkpoint);
  }

  agreesWith(whole: Fleet): boolean {
    return isDeepStrictEqual(stateOf(this.#fleet), stateOf(whole));
  }
}
