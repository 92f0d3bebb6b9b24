import { setImmediate as letOthersRun } from 'node:timers/promises';
import type { PlanRequest, PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import { ApplyOutcome } from '../../../../libs/gen/drover/v1/controller.js';
import { hasFailed } from '../../../../libs/providers/aspects.js';
import { probeOfferings } from '../../catalog/probe.js';
import { checkClouds } from '../../checks/clouds.js';
import { withZoneChecks } from '../../checks/offerings.js';
import { parseJson } from '../../commands/requests.js';
import { askingForSecrets } from '../../shell/secrets.js';
import type { Shell } from '../../shell/shell.js';
import { withConsequences } from './consequences.js';
import { withCosts } from './cost.js';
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
  const objects = applied.map(({ object, outcome }) =>
    object && outcome !== ApplyOutcome.REFUSED ? run.fleet.get(object) : undefined,
  );
  const [asked] = await Promise.all([
    checkClouds(
      objects.filter((each) => each !== undefined),
      run.fleet,
      cloud,
    ),
    probeOfferings(run.fleet, { store, cloud }, (read) => !read),
  ]);
  const accounts = asked.map((each) => withZoneChecks(each, run.fleet));
  // An account's own checks show once, with its first object. One that fails bears on them all.
  const checks = new Map(
    accounts.flatMap(({ checks: shared, objects: checked }) =>
      checked.map(({ object, checks: own }, index) => {
        const shown = shared.filter(
          (each) => index === 0 || each.aspect === 'credentials' || hasFailed(each),
        );
        return [object.uid, shown.concat(own)] as const;
      }),
    ),
  );
  return withCosts(withConsequences(applied, run, earlier), store.world(), run.fleet).map((each, index) => ({
    ...each,
    checks: checks.get(objects[index]?.state.ref.uid ?? '') ?? [],
  }));
}
