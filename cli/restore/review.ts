import { OversightDefinition, ReviewRestoreResponse } from '../../libs/gen/drover/v1/oversight.js';
import { withService } from '../client/controller.js';
import type { GlobalOptions } from '../options.js';
import { printData } from '../output/data.js';
import { printFindings } from '../output/findings.js';
import { fail, note, print, printLines } from '../terminal.js';

/** It lists every account, and then reads the instances that the lists lack. */
const DEADLINE_MS = 600_000;

const ABOUT_DAMAGE = `Whatever they changed is undone, so check replica counts and deletions before you confirm.
You can scale, apply and delete now, or restore a backup in place of this log.`;

const ABOUT_REPAIR =
  'Warning: NATS may lose more from the damaged files. Start "drover up" again, which repairs them, or stop Drover and run "drover restore --repair".';

interface ReviewOptions extends GlobalOptions {
  confirm?: boolean;
  output?: 'json' | 'yaml';
}

export function runReview(options: ReviewOptions): Promise<void> {
  return withService(OversightDefinition, options, async (oversight) => {
    let review = ReviewRestoreResponse.create();
    for await (const page of oversight.reviewRestore(
      { confirm: options.confirm },
      { deadlineMs: DEADLINE_MS },
    )) {
      review = {
        ...page,
        differences: [...review.differences, ...page.differences],
        pending: [...review.pending, ...page.pending],
        obstacles: [...review.obstacles, ...page.obstacles],
      };
    }
    const backupTakenAt = review.backupTakenAt ? new Date(review.backupTakenAt).toISOString() : '';
    if (options.output) await printData({ ...review, backupTakenAt }, options.output);
    else show(review, backupTakenAt);
    if (review.needsRepair) note(ABOUT_REPAIR);
    for (const obstacle of review.obstacles) fail(`the restore cannot be confirmed yet: ${obstacle}`);
  });
}

function show(
  { damage, differences, pending, obstacles, confirmed, observing }: ReviewRestoreResponse,
  takenAt: string,
) {
  if (takenAt) print(`The log was restored from a backup taken at ${takenAt}.`);
  if (damage) printLines(`Warning: ${damage}.\n${ABOUT_DAMAGE}`);
  print('');
  if (differences.length > 0) printFindings('DIFFERENCE', differences);
  else print(obstacles.length > 0 ? 'No difference is known.' : 'The cloud does not differ from it.');
  print('');
  if (pending.length > 0) printFindings('ONCE CONFIRMED', pending);
  else print('No launch or deletion is pending.');
  if (obstacles.length > 0) return;
  print('');
  if (!confirmed) print('To accept this, run "drover restore --confirm".');
  else if (observing)
    print('Confirmed. Drover goes on observing until it is started without --observe-only.');
  else print('Confirmed. Drover manages the fleet again.');
}
