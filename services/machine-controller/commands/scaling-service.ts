import { ServerError, type ServiceImplementation, Status } from 'nice-grpc';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { ResizeReason, type ScalingDefinition } from '../../../libs/gen/drover/v1/scaling.js';
import { AUTOSCALER_REF } from '../../../libs/model/autoscaler/state.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import type { Origin } from '../../../libs/runtime/store.js';
import { actorOf } from '../../../libs/service/grpc-server.js';
import { required } from '../../../libs/util/errors.js';
import type { CommandPorts } from '../shell/command-ports.js';
import { label, notFound, unavailable } from './requests.js';
import { decideLinking, decideResize } from './resize.js';

const CAUSES: Partial<Record<ResizeReason, string>> = {
  [ResizeReason.PENDING_PODS]: 'pending-pods',
  [ResizeReason.BELOW_MINIMUM]: 'below-minimum',
  [ResizeReason.UNNEEDED]: 'unneeded',
  [ResizeReason.CONSOLIDATION]: 'consolidation',
  [ResizeReason.UNFILLED]: 'unfilled',
  [ResizeReason.UNREGISTERED]: 'unregistered',
  [ResizeReason.NEEDLESS_REPLACEMENT]: 'needless-replacement',
};

/** The gRPC face of the autoscaler's commands. */
export function scalingService({
  store,
  fleet,
  upToDate,
}: CommandPorts): ServiceImplementation<ScalingDefinition> {
  async function changeSet(
    given: ObjectRef | undefined,
    origin: Origin,
    decide: (set: MachineSet) => DomainEvent[],
  ) {
    const ref = { ...required(given, 'machine_set'), kind: 'MachineSet' };
    await upToDate();
    await store
      .change(ref, { ...origin, object: AUTOSCALER_REF }, () => {
        const set = fleet.machineSet(ref);
        if (!set) throw notFound(ref);
        return { events: decide(set) };
      })
      .catch(unavailable);
    return {};
  }

  return {
    resize(request, context) {
      const order = required(request.order, 'order');
      const origin = {
        reason: CAUSES[order.reason] ?? 'resize',
        actor: actorOf(context),
        detail: order.rationale ? `${order.detail}; with ${order.rationale}` : order.detail,
      };
      return changeSet(order.machineSet, origin, (set) => {
        const decision = isObserveOnly(fleet)
          ? { refusal: 'Drover only observes' }
          : decideResize(set, order, fleet);
        if ('events' in decision) return decision.events;
        throw new ServerError(
          Status.FAILED_PRECONDITION,
          `cannot resize ${label(set.ref)}: ${decision.refusal}`,
        );
      });
    },

    reportLinking: ({ machineSet, problem }, context) =>
      changeSet(machineSet, { reason: 'linking', actor: actorOf(context) }, (set) =>
        decideLinking(set, problem),
      ),
  };
}
