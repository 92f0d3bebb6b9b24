import { setImmediate as letOthersRun } from 'node:timers/promises';
import type { PlanRequest, PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import { parseJson } from '../../commands/requests.js';
import type { Shell } from '../../shell/shell.js';
import { checkAll } from './checks.js';
import { withConsequences } from './consequences.js';
import { Draft } from './dry-run.js';

/** One answer for each request, and then those for the other sets and health checks that would act. */
export async function plan(requests: PlanRequest[], { store, cloud, newId }: Shell): Promise<PlanResponse[]> {
  const draft = new Draft(store.world(), newId);
  const applied: PlanResponse[] = [];
  for (const { objectJson, strict } of requests) {
    applied.push(draft.apply(parseJson(objectJson), strict));
    await letOthersRun();
  }
  const checks = await checkAll(applied, draft.fleet, cloud);
  return withConsequences(applied, draft).map((each, index) => ({ ...each, checks: checks[index] ?? [] }));
}
