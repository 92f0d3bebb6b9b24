// A guard that is put where it does nothing must not pass for one that holds.

import type { Report } from '../../schema/report.js';
import { objectAt } from '../../util/json.js';
import { Guard, isProtected } from '../guards.js';
import { KINDS_IN_THE_CLOUD } from '../kinds.js';
import type { Manifest } from '../manifest.js';

export function checkGuardPlacement({ kind, metadata, spec }: Manifest, report: Report): void {
  const at = report.at('metadata', 'annotations');
  if (Object.hasOwn(metadata.labels, Guard.protect))
    report
      .at('metadata', 'labels', Guard.protect)
      .error('must be an annotation; as a label it protects nothing');
  if (isProtected(metadata.annotations) && !KINDS_IN_THE_CLOUD.includes(kind))
    at.at(Guard.protect).error(`protects only a Machine, MachineSet or Network, not a ${kind}`);
  if (kind !== 'Machine' && Object.hasOwn(metadata.annotations, Guard.allowQuorumLoss))
    at.at(Guard.allowQuorumLoss).warn('has no effect here; it belongs on each Machine');

  const misplaced = [
    ['metadata', 'annotations'],
    ['template', 'metadata', 'labels'],
    ['template', 'spec', 'metadata', 'annotations'],
  ];
  for (const path of misplaced.filter((each) => Object.hasOwn(objectAt(spec, ...each), Guard.protect)))
    report
      .at('spec', ...path, Guard.protect)
      .error("protects nothing here; it belongs in a Machine's own annotations");
}
