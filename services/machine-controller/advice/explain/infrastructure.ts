import type { Resource } from '../../../../libs/model/common/resource.js';
import { counted } from '../../../../libs/util/text.js';
import { USED_BY_MACHINES, USED_BY_NETWORKS } from '../../infrastructure/decide.js';
import type { World } from '../../shell/decision.js';
import { type Explanation, explanation, heldByFinalizers, point } from './point.js';

export function explainInfrastructure(
  { ref, deletion, finalizers }: Resource,
  { fleet }: World,
): Explanation {
  const subject = `Infrastructure ${ref.name}`;
  if (!deletion) {
    const { infrastructureName, platform, platformStatus } = fleet.infrastructure() ?? {};
    const type = platformStatus?.type || platform;
    const id = infrastructureName ? `the cluster id ${infrastructureName}` : 'no cluster id';
    return explanation(`${subject} gives ${id}${type ? `, and defaults for ${type}` : ''}.`, []);
  }
  const networks = point(
    `It stays for as long as there are Networks: ${counted(fleet.count('Network'), 'Network')}.`,
    {
      advice: 'Delete the Networks too. Their removal needs its endpoints.',
    },
  );
  const machines = point('It stays until the Machines that are being deleted have gone.');
  const points = [
    ...(finalizers.includes(USED_BY_NETWORKS) ? [networks] : []),
    ...(finalizers.includes(USED_BY_MACHINES) ? [machines] : []),
    ...heldByFinalizers(finalizers.filter((each) => each !== USED_BY_NETWORKS && each !== USED_BY_MACHINES)),
  ];
  return explanation(`${subject} is being deleted.`, points, false);
}
