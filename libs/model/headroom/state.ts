import type { HeadroomAssessed } from '../../gen/drover/v1/autoscaler_log.js';
import type { HeadroomSpec } from '../../resources/headroom.js';
import type { DomainEvent } from '../common/events.js';
import { evolveResource, type Resource } from '../common/resource.js';

export interface Headroom extends Resource<HeadroomSpec> {
  /** Only for its status. The autoscaler decides from the cluster itself. */
  assessment?: HeadroomAssessed;
  /** When it last became whole, or ceased to be. */
  transitionAt: number;
}

export const isWhole = ({ wanted, ready, unknown }: HeadroomAssessed) => !unknown && ready >= wanted;

export function evolveHeadroom(headroom: Headroom, event: DomainEvent, time: number): Headroom {
  const happened = event.$case === 'autoscaler' ? event.value.kind : undefined;
  if (happened?.$case !== 'headroomAssessed') return evolveResource(headroom, event, time);
  const [before, assessment] = [headroom.assessment, happened.value];
  const isSame = before && isWhole(before) === isWhole(assessment) && before.unknown === assessment.unknown;
  return { ...headroom, assessment, transitionAt: isSame ? headroom.transitionAt : time };
}
