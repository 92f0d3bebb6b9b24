import { setImmediate as letOthersRun } from 'node:timers/promises';
import type { PlanRequest, PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import { parseJson } from '../../commands/requests.js';
import { askingForSecrets } from '../../shell/secrets.js';
import type { Shell } from '../../shell/shell.js';
import { checkAll } from './checks.js';
import { withConsequences } from './consequences.js';
import { DryRun } from './dry-run.js';
import { outlookOf } from './outlook.js';

/** One answer for each request, and then those for the other sets and health checks that would act. */
export async function plan(requests: PlanRequest[], { store, cloud, newId }: Shell): Promise<PlanResponse[]> {
  const run = new DryRun(store.world(), newId);
  const earlier = outlookOf(new DryRun(store.world(), newId));
  const applied: PlanResponse[] = [];
  for (const { objectJson, strict } of requests) {
    applied.push(
      await askingForSecrets(cloud, (hasSecret) => run.apply(parseJson(objectJson), strict, hasSecret)),
    );
    await letOthersRun();
  }
  const checks = await checkAll(applied, run.fleet, cloud);
  return withConsequences(applied, run, earlier).map((each, index) => ({
    ...each,
    checks: checks[index] ?? [],
  }));
}
