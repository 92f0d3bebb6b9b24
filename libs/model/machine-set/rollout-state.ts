// What a MachineSet's subject holds of its rollout, take-over, hand-back and chosen sizes.
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type {
  ImagesLearned,
  MachineSize,
  RolloutEvent,
  RolloutPaused,
  RolloutStalled,
} from '../../gen/drover/v1/rollout_log.js';
import type { Addition } from '../../gen/drover/v1/scaling.js';
import { withoutKeys } from '../../util/json.js';
import { type DomainEvent, event, type FamilyEvent } from '../common/events.js';

type SetEvent = FamilyEvent<RolloutEvent>;

export interface Rollout {
  templateKey: string;
  since: number;
  stall?: RolloutStalled & { since: number };
  pause?: RolloutPaused;
  unpausedAt?: number;
}

/** What the last look-up found, when it first did, and when the next is due. */
export interface KnownImages extends ImagesLearned {
  at: number;
  lookAt: number;
}

export interface TakeOver {
  since: number;
  awaited: number;
  arrived: number;
  presumed: boolean;
}

export interface RolloutState {
  rollout?: Rollout;
  /** When the last rollout was completed. */
  rolledOutAt?: number;
  images?: KnownImages;
  takeOver?: TakeOver;
  /** The uid in the export that the set last came from. */
  originUid?: string;
  /** The Machines that the take-over last counted. */
  arrivals: ObjectRef[];
  /** The Machines for whose release the count was last lowered. */
  handedBack: ObjectRef[];
  /** What the autoscaler has chosen for the set's next Machines. */
  ordered: Addition[];
  /** By the Machine's uid. */
  sizes: Record<string, MachineSize>;
}

export const NO_ROLLOUT: RolloutState = { arrivals: [], handedBack: [], ordered: [], sizes: {} };

export function setEvent<Type extends SetEvent['$case']>(
  type: Type,
  value: Extract<SetEvent, { $case: Type }>['value'],
): DomainEvent {
  return event('rollout', { kind: { $case: type, value } as SetEvent });
}

/** The fields that the event changes. */
export function evolveRollout(
  { rollout, takeOver, originUid, sizes }: RolloutState,
  happened: SetEvent | undefined,
  time: number,
): Partial<RolloutState> {
  switch (happened?.$case) {
    case 'rolloutStarted':
      return { rollout: { templateKey: happened.value.templateKey, since: time } };
    case 'rolloutStalled':
      return { rollout: rollout && { ...rollout, stall: { ...happened.value, since: time } } };
    case 'rolloutResumed':
      return { rollout: rollout && { ...rollout, stall: undefined } };
    case 'rolloutPaused':
      return { rollout: rollout && { ...rollout, pause: happened.value } };
    case 'rolloutUnpaused':
      return { rollout: rollout && { ...rollout, pause: undefined, unpausedAt: time } };
    case 'imagesLearned':
      return { images: { ...happened.value, at: time, lookAt: 0 } };
    case 'rolloutEnded':
      return { rollout: undefined, rolledOutAt: happened.value.completed ? time : undefined };
    case 'takeOverStarted': {
      const { originUid: origin, ...counts } = happened.value;
      return { takeOver: { ...counts, since: time }, originUid: origin || originUid };
    }
    case 'machinesArrived': {
      const { machines } = happened.value;
      const arrived = (takeOver?.arrived ?? 0) + machines.length;
      return { arrivals: machines, takeOver: takeOver && { ...takeOver, arrived, presumed: false } };
    }
    case 'takeOverEnded':
      return { takeOver: undefined, arrivals: [] };
    case 'machinesHandedBack':
      return { handedBack: happened.value.machines };
    case 'sizesChanged': {
      const { ordered, assigned, released } = happened.value;
      return { ordered, sizes: { ...withoutKeys(sizes, released), ...assigned } };
    }
    default:
      return {};
  }
}
