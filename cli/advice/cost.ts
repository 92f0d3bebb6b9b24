import { AdviceDefinition } from '../../libs/gen/drover/v1/advice.js';
import { UserError } from '../../libs/util/errors.js';
import type { CostReport } from '../../libs/views/cost.js';
import { withService } from '../client/controller.js';
import { printData } from '../output/data.js';
import { printLines } from '../terminal.js';
import { costText } from './cost-output.js';
import type { AdviceOptions } from './explain.js';

/** Outlasts the controller's wait for the autoscaler. */
const COST_MS = 90_000;

export async function runCost(options: AdviceOptions & { instanceTypes?: string }): Promise<void> {
  const { instanceTypes, output } = options;
  if (instanceTypes?.trim() === '')
    throw new UserError('--instance-types needs patterns, such as "m6i.*,c6i.*"');
  await withService(AdviceDefinition, options, async (advice) => {
    const { reportJson } = await advice.cost({ instanceTypes, withLayout: true }, { deadlineMs: COST_MS });
    const report: CostReport = JSON.parse(reportJson);
    if (output) await printData(report, output);
    else printLines(costText(report));
  });
}
