// The offerings that have failed of late, and those that are likely to fail with them.
import { BackoffCause } from '../../gen/drover/v1/autoscaler_log.js';
import type { SizeBackoff } from '../autoscaler/state.js';
import type { Fleet } from '../fleet/fleet.js';
import { accountKey } from '../machine/account.js';
import { templateKeyOf } from '../machine-set/autoscaler-template.js';
import { isSameType } from '../machine-set/chosen-size.js';
import type { MachineSet } from '../machine-set/state.js';
import { autoscalerOf } from './autoscaler.js';
import { accountOfSet, nextPurchaseOf, priceBookOf } from './prices.js';

/** Without its size: m6i.large and m6i.xlarge, or Standard_D4s_v5 and Standard_D8s_v5, are of one series. */
export function seriesOf(instanceType: string): string {
  const name = instanceType.toLowerCase();
  return name.includes('.') ? name.slice(0, name.indexOf('.')) : name.replace(/\d+(-\d+)?/, '');
}

/**
 * Those that last, and bear on the set: its own, and what other sets have learned of the same pools and quotas.
 * `unrecorded` is by the set's uid.
 */
export function sizeBackoffsFor(
  set: MachineSet,
  fleet: Fleet,
  now: number,
  unrecorded: ReadonlyMap<string, SizeBackoff[]> = new Map(),
): SizeBackoff[] {
  const { sets } = autoscalerOf(fleet);
  return fleet.machineSets().flatMap((other) => {
    const { ref } = other;
    const known = [...(unrecorded.get(ref.uid) ?? []), ...Object.values(sets[ref.uid]?.sizeBackoffs ?? {})];
    const lasting = known.filter(({ until }) => until > now);
    if (lasting.length === 0) return [];
    const [here, there] = [nextPurchaseOf(fleet, set), nextPurchaseOf(fleet, other)];
    if (accountKey(accountOfSet(set)) !== accountKey(accountOfSet(other)) || here.market !== there.market)
      return [];
    const templateKey = templateKeyOf(other);
    return lasting
      .filter((each) => each.templateKey === templateKey)
      .filter(({ cause }) =>
        cause === BackoffCause.FAILURE
          ? ref.uid === set.ref.uid
          : cause === BackoffCause.QUOTA || here.zone === there.zone,
      );
  });
}

/** A quota that has no room for one size has none for a larger one of its series. A refusal outweighs a reclaim. */
export function backoffOn(
  instanceType: string,
  backoffs: SizeBackoff[],
  set: MachineSet,
  fleet: Fleet,
): SizeBackoff | undefined {
  const coresOf = (type: string) => priceBookOf(fleet, accountOfSet(set)).shapeOf(type)?.vcpus ?? 0;
  const bearing = backoffs.filter(
    ({ instanceType: failed, cause }) =>
      isSameType(failed, instanceType) ||
      (cause === BackoffCause.QUOTA &&
        seriesOf(failed) === seriesOf(instanceType) &&
        coresOf(instanceType) >= coresOf(failed)),
  );
  return bearing.find(({ cause }) => cause !== BackoffCause.RECLAIMED) ?? bearing[0];
}
