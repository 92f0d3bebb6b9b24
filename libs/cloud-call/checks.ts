// The read-only checks of a providerSpec that `drover plan` shows.

import type { Blueprint, Checklists, CheckRequest_Item } from '../gen/drover/v1/actuator.js';
import { Check } from '../gen/drover/v1/check.js';
import type { Aspect } from '../providers/cloud.js';
import { required } from '../util/errors.js';
import { asFailure } from './failure.js';

/** Each says what it found, or throws a CloudFailure. */
export type Probes = Partial<Record<Aspect, () => Promise<string>>>;

/** Every probe runs, so that one fault hides no other. */
export async function runChecks(
  items: CheckRequest_Item[],
  probesOf: (blueprint: Blueprint) => Probes,
): Promise<Checklists> {
  const checksOf = async ({ blueprint, skipped }: CheckRequest_Item) => {
    const probes = Object.entries(probesOf(required(blueprint, 'blueprint')));
    const wanted = probes.filter(([aspect]) => !skipped.includes(aspect));
    return Promise.all(
      wanted.map(([aspect, probe]) =>
        probe().then((found) => Check.create({ aspect, found }), failed(aspect)),
      ),
    );
  };
  const lists = items.map(async (item) => ({
    checks: await checksOf(item).catch((thrown: unknown) => [failed('settings')(thrown)]),
  }));
  return { lists: await Promise.all(lists) };
}

const failed = (aspect: string) => (thrown: unknown) =>
  Check.create({ aspect, error: asFailure(thrown).error });
