import { type ObjectFinding, OversightDefinition } from '../../libs/gen/drover/v1/oversight.js';
import { withService } from '../client/controller.js';
import type { GlobalOptions } from '../options.js';
import { printData } from '../output/data.js';
import { printFindings } from '../output/findings.js';
import { note } from '../terminal.js';

export function runWithheld(options: GlobalOptions & { output?: 'json' | 'yaml' }): Promise<void> {
  return withService(OversightDefinition, options, async (oversight) => {
    const items: ObjectFinding[] = [];
    let reason = '';
    for await (const page of oversight.listWithheld({})) {
      reason = page.reason;
      items.push(...page.withheld);
    }
    if (options.output) return printData({ observeOnly: reason !== '', reason, items }, options.output);
    if (!reason) return note('Drover is not observe-only, so it withholds nothing.');
    note(`Drover is observe-only, because ${reason}.`);
    if (items.length > 0) printFindings('ACTION', items);
    else note('It would do nothing now.');
  });
}
