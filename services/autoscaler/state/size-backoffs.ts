// In a set that chooses its sizes, a failure counts against one offering first, and against the set only if many fail.
import { BackoffCause } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { SetRecord, SizeBackoff } from '../../../libs/model/autoscaler/state.js';
import { instanceTypeIn } from '../../../libs/model/machine-set/chosen-size.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { purchaseOf } from '../../../libs/model/queries/prices.js';
import { isInterrupted } from '../../../libs/model/queries/removals.js';
import { groupBy } from '../../../libs/util/collections.js';
import { MINUTE } from '../options.js';
import type { World } from '../world.js';
import { nextBackoff } from './backoff.js';
import type { Member } from './members.js';

/** With so many sizes failing at once, the cause is not their size. */
const MOST_FAILING: [BackoffCause, number][] = [
  [BackoffCause.SHORTAGE, 20],
  [BackoffCause.QUOTA, 8],
  [BackoffCause.FAILURE, 3],
];
const RECLAIMED_MS = 30 * MINUTE;

type Recorded = SetRecord['sizeBackoffs'];

/** Splits the members' troubles into the back-offs that they start for sizes, and those that tell against the set. */
export function blameSizes(
  troubled: Member[],
  recorded: Recorded,
  terms: Parameters<typeof nextBackoff>[2],
): { started: SizeBackoff[]; telling: Member[] } {
  const ofSize = troubled.filter(({ trouble }) => trouble?.cause);
  const byType = groupBy(ofSize, ({ machine }) => instanceTypeIn(machine.spec.providerSpec.value));
  const started = [...byType].flatMap(([instanceType, members]) => {
    const last = recorded[instanceType];
    const backoff = nextBackoff(members, last?.cause === BackoffCause.RECLAIMED ? undefined : last, terms);
    const cause = members.find(({ trouble }) => trouble?.code === backoff?.code)?.trouble?.cause;
    return backoff && cause ? { ...backoff, instanceType, cause } : [];
  });
  const lasting = [...Object.values(recorded), ...started].filter(
    ({ until, templateKey }) => until > terms.now && templateKey === terms.templateKey,
  );
  const widespread = MOST_FAILING.filter(
    ([cause, most]) => lasting.filter((each) => each.cause === cause).length >= most,
  ).map(([cause]) => cause);
  const telling = troubled.filter(({ trouble }) => !trouble?.cause || widespread.includes(trouble.cause));
  return { started, telling };
}

/** The spot pools from which the cloud has just taken a Machine. */
export function newlyReclaimed(
  set: MachineSet,
  recorded: Recorded,
  templateKey: string,
  { fleet, now }: World,
): SizeBackoff[] {
  const interrupted = fleet.ownedBy(set.ref.uid).filter(isInterrupted);
  return [...groupBy(interrupted, (each) => purchaseOf(fleet, each).instanceType)].flatMap(
    ([instanceType, machines]) => {
      const last = recorded[instanceType];
      if (last && last.cause !== BackoffCause.RECLAIMED && last.until > now) return [];
      const since = Math.max(last?.at ?? 0, now - RECLAIMED_MS);
      const machine = machines.find(
        ({ deletion, vm }) =>
          vm?.instance.interruptible && deletion && deletion.at > since && deletion.at <= now,
      );
      if (!machine) return [];
      const message = `the cloud took back the spot instance of Machine ${machine.ref.name}`;
      return {
        instanceType,
        cause: BackoffCause.RECLAIMED,
        code: 'SpotReclaimed',
        message,
        at: now,
        until: now + RECLAIMED_MS,
        templateKey,
      };
    },
  );
}
