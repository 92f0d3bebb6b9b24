import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Tasks } from '../../../libs/runtime/tasks.js';
import type { Logger } from '../../../libs/service/logger.js';
import type { Clock } from '../../../libs/util/clock.js';
import type { Cloud } from './cloud.js';
import type { Heartbeats } from './heartbeats.js';
import type { Store } from './store.js';

/** All that the code which runs effects may touch. */
export interface Shell {
  fleet: Fleet;
  store: Store;
  cloud: Cloud;
  tasks: Tasks;
  heartbeats: Heartbeats;
  clock: Clock;
  log: Logger;
  newId(): string;
}
