import { NoticeKind } from '../../../libs/gen/drover/v1/cloud.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { conditionOf, type KubeNode } from '../../../libs/kube/objects.js';
import { event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { holdOn } from '../../../libs/model/queries/holds.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { gate, write } from '../../../libs/runtime/gate.js';
import { describeNotice } from '../../../libs/views/notice.js';
import { awaitsGrant } from '../budget/selection.js';
import { nodeOf } from '../node/link.js';
import type { World } from '../shell/decision.js';
import { requestDeletion } from './request.js';

/**
 * Deletes a set's spot Machine whose instance the cloud is taking back, which starts its drain and its
 * replacement together. It waits for no grant, since the instance goes either way.
 */
export function decideInterruption(machine: Machine, world: World): Decision {
  const { fleet, cluster } = world;
  if (!machine.vm?.instance.interruptible) return {};
  const evidence = evidenceOfInterruption(machine, cluster.fresh ? nodeOf(machine, world) : undefined, fleet);
  if (!evidence) return {};
  const events = [
    event('interruptionNoticed', { evidence }),
    ...requestDeletion(machine, RemovalReason.INTERRUPTION, fleet),
  ];
  const writes = () => [write('delete', machine.ref, `Delete the spot Machine: ${evidence}`)];
  return gate({ events, writes }, world);
}

function evidenceOfInterruption(
  machine: Machine,
  node: KubeNode | undefined,
  fleet: Fleet,
): string | undefined {
  const instance = machine.vm?.instance;
  const inService = machine.deletion ? awaitsGrant(machine, fleet) : liveSetOf(machine, fleet);
  if (!instance?.interruptible || !inService) return undefined;
  if (holdOn(machine, fleet)) return undefined;
  if (machine.notice?.kind === NoticeKind.SPOT) return describeNotice(machine.notice);
  if (node && conditionOf(node, 'Terminating')?.status === 'True')
    return 'the Node has the condition Terminating';
  return instance.reclaimed ? `the cloud took the instance back: ${instance.stateReason}` : undefined;
}
