// Which of the cloud's offerings a set's patterns allow, and its template can use.
import { cloudOf } from '../../providers/clouds.js';
import { hasFeature } from '../../providers/features.js';
import { whyUnsuitable } from '../../providers/suitability.js';
import { choosesSizes, matchesType, patternsOf } from '../../resources/instance-types.js';
import { quote } from '../../schema/messages.js';
import { NodeLabel } from '../../schema/well-known.js';
import { listOf } from '../../util/text.js';
import type { Fleet } from '../fleet/fleet.js';
import { instanceTypeIn, isSameType } from '../machine-set/chosen-size.js';
import type { MachineSet } from '../machine-set/state.js';
import type { PriceBook } from './price-book.js';
import { accountOfSet, nextPurchaseOf, type Offering, offeringsFor, priceBookOf } from './prices.js';

export interface AllowedSizes {
  /** While it is empty, the set has only its template's size. */
  suitable: Offering[];
  unsuitable: { instanceType: string; reason: string }[];
  /** What a user should mend. Empty while the offerings are unknown. */
  faults: string[];
}

const NONE: AllowedSizes = { suitable: [], unsuitable: [], faults: [] };

/** Starts with a wildcard, or has nothing before it that tells one series from another. */
const BROAD = /^(standard_?)?[*?]/i;

const remembered = new WeakMap<object, { inputs: unknown[]; sizes: AllowedSizes }>();

export function allowedSizesOf(set: MachineSet, fleet: Fleet): AllowedSizes {
  if (!choosesSizes(set.annotations)) return NONE;
  const book = priceBookOf(fleet, accountOfSet(set));
  const inputs = [book, set.spec.template, JSON.stringify(nextPurchaseOf(fleet, set))];
  const known = remembered.get(set.annotations);
  if (known?.inputs.every((each, index) => each === inputs[index])) return known.sizes;
  const sizes = sift(set, offeringsFor(fleet, set), book);
  remembered.set(set.annotations, { inputs, sizes });
  return sizes;
}

function sift(set: MachineSet, offerings: Offering[], book: PriceBook): AllowedSizes {
  if (offerings.length === 0) return NONE;
  const { value } = set.spec.template.spec.providerSpec;
  const ownType = instanceTypeIn(value);
  const own = book.shapeOf(ownType);
  if (!own)
    return {
      ...NONE,
      faults: [
        `has no effect, since the cloud does not list the template's ${ownType}, which tells what the image needs`,
      ],
    };
  const needs = cloudOf(value).machine.sizeNeedsOf(value);
  // A Node with this label counts as starting until it offers an accelerator.
  const needsGpus = own.gpus > 0 && NodeLabel.accelerator in (set.spec.template.spec.metadata?.labels ?? {});

  function whyNot({ instanceType, shape, hourly = 0 }: Offering, patterns: string[]): string | undefined {
    if (!own || isSameType(instanceType, ownType)) return undefined;
    const isNew = (feature: 'metal' | 'burstable') => hasFeature(shape, feature) && !hasFeature(own, feature);
    if (isNew('metal') && !patterns.some((each) => /metal/i.test(each)))
      return 'it is bare metal, and no pattern says "metal"';
    if (isNew('burstable') && patterns.every((each) => BROAD.test(each)))
      return 'it is burstable, and no pattern names its series';
    if (needsGpus && (shape.gpus === 0 || shape.gpuResource !== own.gpuResource))
      return `it lacks the GPUs that the label ${NodeLabel.accelerator} promises`;
    if (hourly > (needs.maxHourly ?? hourly)) return "its price is above the template's maxPrice";
    return whyUnsuitable(shape, own, needs);
  }

  const patterns = patternsOf(set.annotations);
  const unmatched = new Set(patterns);
  const sizes: AllowedSizes = { suitable: [], unsuitable: [], faults: [] };
  for (const offering of offerings) {
    const { instanceType } = offering;
    const matching = patterns.filter((pattern) => matchesType(pattern, instanceType));
    if (matching.length === 0) continue;
    for (const pattern of matching) unmatched.delete(pattern);
    const reason = whyNot(offering, matching);
    if (reason) sizes.unsuitable.push({ instanceType, reason });
    else sizes.suitable.push(offering);
  }
  return { ...sizes, faults: faultsOf(sizes, [...unmatched], offerings) };
}

function faultsOf(
  { suitable, unsuitable: [example] }: AllowedSizes,
  unmatched: string[],
  offerings: Offering[],
): string[] {
  const [{ zone, market } = { zone: '', market: '' }] = offerings;
  const meant = unmatched
    .flatMap((pattern) => [pattern.replaceAll('.*', '*'), `${pattern}.*`, `Standard_${pattern}`])
    .find((pattern) => offerings.some(({ instanceType }) => matchesType(pattern, instanceType)));
  const hint = meant ? `; did you mean ${quote(meant)}?` : '';
  const place = `${market}${zone && ` in ${zone}`}`;
  const instance = example ? ` (${example.instanceType}: ${example.reason})` : '';
  return [
    unmatched.length > 0 &&
      `has ${listOf(unmatched.map(quote))}, which no instance type sold ${place} matches${hint}`,
    suitable.length === 0 &&
      `allows no size that suits the template${instance}, so Machines get the template's`,
  ].filter((fault) => fault !== false);
}
