import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { modeOf } from '../../../libs/model/fleet/mode.js';

/** Whether damage was found in the files that still hold the log. A repair makes the stream anew. */
export function needsRepair(fleet: Fleet, streamMadeAt: number): boolean {
  if (fleet.losses.unrecorded.length > 0) return true;
  const { restore } = modeOf(fleet);
  const isOfDamage = restore?.backupTakenAt === 0 || fleet.losses.report !== undefined;
  return restore !== undefined && isOfDamage && restore.at > streamMadeAt;
}
