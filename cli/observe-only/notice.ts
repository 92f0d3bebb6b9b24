import { OversightDefinition } from '../../libs/gen/drover/v1/oversight.js';
import { withService } from '../client/controller.js';
import { note } from '../terminal.js';

/** For `drover up`: a Drover that does nothing must say why. A failure to ask does not stop it. */
export async function noteIfObserving(
  dataDir: string,
  controller: string,
): Promise<{ needsRepair: boolean }> {
  let needsRepair = false;
  await withService(OversightDefinition, { dataDir, controller }, async (oversight) => {
    for await (const page of oversight.listWithheld({})) {
      if (page.reason)
        note(`Drover is observe-only, because ${page.reason}. "drover withheld" shows what it would do.`);
      needsRepair = page.needsRepair;
      return;
    }
  }).catch(() => "the controller's log says it too");
  return { needsRepair };
}
