// Which Machine each Node belongs to.
import { CONTROL_PLANE_LABELS } from '../../../libs/kube/objects.js';
import type { Node } from '../../../libs/kube/scheduling.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { parseProviderId } from '../../../libs/providers/provider-id.js';
import { Annotation } from '../../../libs/schema/well-known.js';

/** By canonical provider id (P4). Only a Node that names no VM is taken on the word of a link or an annotation. */
export function machineOfNode({ metadata, spec }: Node, fleet: Fleet): Machine | undefined {
  const providerId = spec.providerID ?? '';
  const holder = providerId ? fleet.holderOf(providerId) : undefined;
  if (holder || parseProviderId(providerId)) return holder;
  const linked = fleet.linkedTo(metadata.name).find(({ node }) => node?.uid === metadata.uid);
  const [namespace = '', name = ''] = metadata.annotations?.[Annotation.machine]?.split('/') ?? [];
  return linked ?? fleet.machine({ kind: 'Machine', namespace, name, uid: '' });
}

export const isControlPlane = ({ metadata }: Node) =>
  CONTROL_PLANE_LABELS.some((label) => metadata.labels?.[label] !== undefined);
