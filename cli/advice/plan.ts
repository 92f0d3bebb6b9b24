import { AdviceDefinition, type PlanResponse } from '../../libs/gen/drover/v1/advice.js';
import { hasFailed } from '../../libs/providers/aspects.js';
import { withService } from '../client/controller.js';
import { type InputOptions, isStrict, manifestsToApply, report } from '../commands/apply.js';
import type { InputManifest } from '../input/manifests.js';
import { formatProblem } from '../input/problem.js';
import { printData } from '../output/data.js';
import { fail, print } from '../terminal.js';
import { CHECKS_MS, detailOf } from './checks.js';
import type { AdviceOptions } from './explain.js';
import { planData, planLines, totalsOf } from './plan-output.js';

export async function runPlan(options: InputOptions & AdviceOptions): Promise<void> {
  const manifests = await manifestsToApply(options);
  if (manifests.length === 0) return;
  async function* requests() {
    for (const { value } of manifests) yield { objectJson: JSON.stringify(value), strict: isStrict(options) };
  }

  await withService(AdviceDefinition, options, async (advice) => {
    const responses: PlanResponse[] = [];
    for await (const answer of advice.plan(requests(), { deadlineMs: CHECKS_MS })) {
      const manifest = manifests[responses.length];
      const response = manifest ? named(answer, manifest) : answer;
      responses.push(response);
      if (!options.output) for (const line of planLines(response)) print(line);
      if (manifest) complain(manifest, response, options);
    }
    if (options.output) await printData(planData(responses), options.output);
    else print(totalsOf(responses));
  });
}

/** The name that a plan gives for a generateName is not the one that an apply would. */
function named(response: PlanResponse, { kind, namespace, name, generateName }: InputManifest): PlanResponse {
  return { ...response, object: { kind, namespace, name: name || `${generateName}*`, uid: '' } };
}

function complain(manifest: InputManifest, response: PlanResponse, options: InputOptions): void {
  report(manifest, response, options);
  for (const check of response.checks.filter(hasFailed))
    fail(formatProblem(manifest.locate({ path: [], message: `${check.aspect}: ${detailOf(check)}` })));
}
