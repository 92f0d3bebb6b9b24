import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { describeNotice } from '../../../../libs/views/notice.js';
import type { World } from '../../shell/decision.js';
import { point } from './point.js';

/** For a Machine whose VM is going to end, and that is not being deleted yet. */
export function noticePoints(machine: Machine, { fleet }: World): Point[] {
  if (!machine.notice) return [];
  const advice = liveSetOf(machine, fleet)
    ? 'To move its pods now, delete the Machine. Its set replaces it.'
    : 'No set replaces it. Create another Machine, and delete this one before its VM ends.';
  return [point(`It has a notice: ${describeNotice(machine.notice)}.`, { advice })];
}

export function maintenancePoints({ maintenance, deletion, failed }: Machine): Point[] {
  if (!maintenance || deletion || failed) return [];
  const advice = 'The VM runs on afterwards. Drain its Node first if its pods must not be cut off.';
  return [point(`It has a notice: ${describeNotice(maintenance)}.`, { advice })];
}
