import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { ObjectCreated } from '../../../libs/gen/drover/v1/log.js';
import { createMachineSet } from '../../../libs/model/machine-set/state.js';
import { allowedSizesOf } from '../../../libs/model/queries/allowed-sizes.js';
import { choosesSizes } from '../../../libs/resources/instance-types.js';
import type { Manifest } from '../../../libs/resources/manifest.js';
import { SetOption } from '../../../libs/resources/set-options.js';
import type { Report } from '../../../libs/schema/report.js';
import type { World } from '../shell/decision.js';

/** No error, since the cloud may start to sell a type tomorrow. */
export function warnOfSizes(
  { kind, metadata: { annotations }, spec }: Manifest,
  object: ObjectRef,
  { fleet, now }: World,
  report: Report,
): void {
  if (kind !== 'MachineSet' || !choosesSizes(annotations)) return;
  const created = ObjectCreated.create({ annotations, specJson: JSON.stringify(spec) });
  const set = createMachineSet(created, { object, time: now });
  for (const fault of allowedSizesOf(set, fleet).faults)
    report.at('metadata', 'annotations', SetOption.instanceTypes).warn(fault);
}
