import { UserError } from '../../libs/util/errors.js';
import { withController } from '../client/controller.js';
import { type Ref, refOf, type ServedObject } from '../client/served.js';
import type { GlobalOptions } from '../options.js';
import { type Progress, rolloutProgress } from '../wait/progress.js';
import { waitFor } from '../wait/wait.js';
import { notOptedIn, readSet } from './set.js';

interface StatusOptions extends GlobalOptions {
  watch: 'true' | 'false';
  timeout: number;
}

export function runStatus(args: string[], options: StatusOptions): Promise<void> {
  return withController(options, async (controller) => {
    const set = await readSet(controller, args, options);
    const refusal = notOptedIn(set);
    if (refusal) throw new UserError(refusal);
    const judge = (target: Ref, objects: ServedObject[]): Progress => {
      const progress = rolloutProgress(target, objects);
      return options.watch === 'false' && progress.state === 'waiting'
        ? { ...progress, state: 'done' }
        : progress;
    };
    await waitFor(controller, [refOf(set)], judge, options.timeout);
  });
}
