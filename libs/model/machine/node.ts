// What the log knows of a Machine's Node and its drain.
import { type DrainCause, DrainStage, type Evictions } from '../../gen/drover/v1/log.js';
import type { DomainEvent } from '../common/events.js';

interface LinkedNode {
  name: string;
  uid: string;
  /** False once the Node is deleted. The link itself stays, as in the Machine API. */
  exists: boolean;
  ready: boolean;
  readinessSince: number;
  /** How long it is on record as having stayed ready. */
  readySeconds: number;
  wasEverReady: boolean;
}

export interface Drain {
  stage: DrainStage;
  stageSince: number;
  blocked: boolean;
  message: string;
  messageSince: number;
  /** Passes in a row that ended with this message. */
  repeats: number;
  retryAt: number;
  podsCreatedUntil: number;
  cause?: DrainCause;
  /** When it left the queue. */
  startedAt?: number;
  /** When a pod of an evacuation last gave way. */
  evictedAt?: number;
}

export interface NodeState {
  node?: LinkedNode;
  drain?: Drain;
  drained?: { message: string; at: number };
  /** Of its last evacuation. */
  evictions?: Evictions;
}

/** Undefined for an event that is not about the Node. */
export function evolveNode(
  { node, drain, evictions }: NodeState,
  event: DomainEvent,
  time: number,
): NodeState | undefined {
  switch (event.$case) {
    case 'nodeLinked': {
      const wasEverReady = node?.wasEverReady ?? false;
      return {
        node: {
          ...event.value,
          exists: true,
          ready: false,
          readinessSince: time,
          readySeconds: 0,
          wasEverReady,
        },
      };
    }
    case 'nodeReadinessChanged': {
      const { ready, since } = event.value;
      return {
        node: node && {
          ...node,
          ready,
          readinessSince: since,
          readySeconds: 0,
          wasEverReady: node.wasEverReady || ready,
        },
      };
    }
    case 'nodeStayedReady':
      return { node: node && { ...node, readySeconds: event.value.seconds } };
    case 'nodeLost':
    case 'nodeDeleted':
      return {
        node: node && { ...node, exists: false, ready: false, readinessSince: time, readySeconds: 0 },
      };
    case 'drainProgressed':
    case 'drainBlocked': {
      const repeated = drain?.message === event.value.message ? drain : undefined;
      const { evictions: tried, ...waiting } = event.value;
      const earlier = waiting.stage === DrainStage.CORDONING ? undefined : evictions;
      return {
        evictions: tried
          ? {
              succeeded: tried.succeeded + (earlier?.succeeded ?? 0),
              failed: tried.failed + (earlier?.failed ?? 0),
            }
          : earlier,
        drain: {
          ...waiting,
          podsCreatedUntil: drain?.podsCreatedUntil || event.value.podsCreatedUntil,
          ...(tried?.succeeded ? { evictedAt: time } : drain?.evictedAt && { evictedAt: drain.evictedAt }),
          blocked: event.$case === 'drainBlocked',
          stageSince: drain?.stage === event.value.stage ? drain.stageSince : time,
          messageSince: repeated?.messageSince ?? time,
          repeats: (repeated?.repeats ?? 0) + 1,
        },
      };
    }
    case 'drainUndone':
      return { drain: undefined };
    case 'drainFinished':
      return { drain: undefined, drained: { ...event.value, at: time } };
    default:
      return undefined;
  }
}
