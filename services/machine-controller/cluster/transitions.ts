import { isReady, type KubeNode } from '../../../libs/kube/objects.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { TOLERANCE_MS } from '../../../libs/timekeeping/steady-clock.js';
import type { Clock } from '../../../libs/util/clock.js';

/**
 * A condition that a clock has dated in the future counts from when it was first seen, or it would hold
 * up health checks and availability until then.
 */
export class Transitions {
  readonly #fleet: Fleet;
  readonly #clock: Pick<Clock, 'now'>;
  /** By a Node's uid and a condition's type. */
  readonly #firstSeen = new Map<string, Map<string, { claimed: string; seen: string }>>();

  constructor(fleet: Fleet, clock: Pick<Clock, 'now'>) {
    this.#fleet = fleet;
    this.#clock = clock;
  }

  redate(node: KubeNode): KubeNode {
    const conditions = node.status.conditions?.map((condition) => {
      const { type, lastTransitionTime: claimed } = condition;
      return claimed ? { ...condition, lastTransitionTime: this.#timeOf(node, type, claimed) } : condition;
    });
    return { ...node, status: { ...node.status, conditions } };
  }

  forget({ metadata }: KubeNode): void {
    this.#firstSeen.delete(metadata.uid);
  }

  #timeOf(node: KubeNode, type: string, claimed: string): string {
    const now = this.#clock.now();
    const ofNode = this.#firstSeen.get(node.metadata.uid);
    const known = ofNode?.get(type);
    if (known?.claimed === claimed) return known.seen;
    if (!(Date.parse(claimed) > now + TOLERANCE_MS)) return claimed;
    const recorded = type === 'Ready' && !known ? this.#readinessSince(node) : undefined;
    const seen = new Date(Math.min(recorded ?? now, now)).toISOString();
    this.#firstSeen.set(node.metadata.uid, (ofNode ?? new Map()).set(type, { claimed, seen }));
    return seen;
  }

  /** The log has what an earlier process saw, so that a restart does not begin the wait again. */
  #readinessSince(node: KubeNode): number | undefined {
    const { name, uid } = node.metadata;
    const link = this.#fleet.linkedTo(name).find((machine) => machine.node?.uid === uid)?.node;
    return link?.ready === isReady(node) ? link.readinessSince : undefined;
  }
}
