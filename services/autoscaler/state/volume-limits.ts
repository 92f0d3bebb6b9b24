// What the cluster shows of the volumes that each instance type can attach.
import type { Autoscaler } from '../../../libs/model/autoscaler/state.js';
import type { VolumeLimits } from '../../../libs/scheduler/attachments.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import type { ClusterSnapshot } from '../world.js';

/** The highest that is seen: too high a guess costs a second scale-up, and too low a one an empty Node. */
export function volumeLimitsByType(
  { nodes, surroundings }: ClusterSnapshot,
  { sets }: Autoscaler,
): Map<string, VolumeLimits> {
  const byType = new Map<string, VolumeLimits>();
  const note = (labels: Record<string, string> | undefined, limits: VolumeLimits) => {
    const type = labels?.[NodeLabel.instanceType];
    if (!type) return;
    const highest = byType.get(type) ?? {};
    for (const [driver, count] of Object.entries(limits))
      highest[driver] = Math.max(count, highest[driver] ?? 0);
    byType.set(type, highest);
  };
  for (const { metadata } of nodes) note(metadata.labels, surroundings.volumeLimits(metadata.name));
  for (const { shape, shapes } of Object.values(sets))
    for (const each of [shape, ...Object.values(shapes)]) if (each) note(each.labels, each.volumeLimits);
  return byType;
}
