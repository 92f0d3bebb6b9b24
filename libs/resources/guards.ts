// The annotations that keep an object from being deleted, or lift that.
import { hasControlPlaneRole } from '../schema/well-known.js';

export const Guard = {
  protect: 'drover.dev/protect',
  allowQuorumLoss: 'drover.dev/allow-quorum-loss',
  /** Drover puts this on a control plane Machine whose own labels do not say so. */
  controlPlane: 'drover.dev/control-plane',
} as const;

type Texts = Record<string, string>;

/** A write with any value but "true" or "false" is refused. One that is stored already protects. */
export function isProtected(annotations: Texts): boolean {
  return (annotations[Guard.protect] ?? 'false') !== 'false';
}

export function allowsQuorumLoss(annotations: Texts): boolean {
  return annotations[Guard.allowQuorumLoss] === 'true';
}

export function isControlPlane({ labels, annotations }: { labels: Texts; annotations: Texts }): boolean {
  return hasControlPlaneRole(labels) || annotations[Guard.controlPlane] === 'true';
}
