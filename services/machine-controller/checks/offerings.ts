// The checks that an account's offerings answer. Drover works without prices, so their lack is never a failure.
import type { Check } from '../../../libs/gen/drover/v1/check.js';
import { type Account, ErrorCause } from '../../../libs/gen/drover/v1/cloud.js';
import { OFFERING_PARTS } from '../../../libs/model/catalog/state.js';
import { describeError } from '../../../libs/model/common/failures.js';
import { type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import { catalogOf, notOffered, purchaseOf, templatePurchaseOf } from '../../../libs/model/queries/prices.js';
import { checkOf, failedCheck, hasFailed, passed, warned } from '../../../libs/providers/aspects.js';
import { formatAge } from '../../../libs/resources/columns.js';
import { describePart } from '../../../libs/views/offerings-summary.js';
import type { CheckedAccount } from './clouds.js';

/** Nothing for an account whose offerings have never been asked for. */
export function checkPrices(account: Account, fleet: Fleet, now: number): Check[] {
  const reads = OFFERING_PARTS.flatMap((part) => {
    const read = catalogOf(fleet, account)?.reads[part];
    return read ? { ...read, part } : [];
  });
  if (reads.length === 0) return [];
  const failed = reads.flatMap(({ error, ...read }) => (error ? { ...read, error } : []));
  const [first] = failed;
  const ageOf = (readAt: number) => formatAge(now - readAt);
  if (!first)
    return [checkOf('prices', passed(`read ${ageOf(Math.min(...reads.map((each) => each.readAt)))} ago`))];
  const states = failed.map(
    ({ part, readAt }) => `${describePart(part)} are ${readAt ? `${ageOf(readAt)} old` : 'unknown'}`,
  );
  const remedy = failed.some(({ error }) => error.diagnosis?.cause === ErrorCause.NOT_PERMITTED)
    ? `Grant the rights in ${account.provider}-optional.json, or apply a PriceList. Machines are not affected.`
    : 'A PriceList gives prices where the cloud does not. Machines are not affected.';
  return [checkOf('prices', warned(`${states.join(', ')}: ${describeError(first.error)}`, remedy))];
}

/** Adds a failure to each object that would launch a size where it is not sold, unless its actuator has said so. */
export function withZoneChecks({ objects, ...checked }: CheckedAccount, fleet: Fleet): CheckedAccount {
  return {
    ...checked,
    objects: objects.map(({ object, checks }) => {
      const [set, machine] = [fleet.machineSet(object), machineOf(fleet.get(object))];
      const waiting = machine && !machine.vm && !machine.failed && !machine.deletion ? machine : undefined;
      const purchase = set ? templatePurchaseOf(fleet, set) : waiting && purchaseOf(fleet, waiting);
      const fault = purchase && notOffered(fleet, checked.account, purchase);
      if (!fault || checks.some((each) => each.aspect === 'size' && hasFailed(each)))
        return { object, checks };
      const failure = checkOf('size', failedCheck(fault, 'Choose another instance type, or another zone.'));
      return { object, checks: [...checks.filter(({ aspect }) => aspect !== 'size'), failure] };
    }),
  };
}
