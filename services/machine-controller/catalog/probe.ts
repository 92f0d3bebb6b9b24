import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { OfferingPart } from '../../../libs/gen/drover/v1/offerings.js';
import { catalogRef, emptyCatalog, type Read } from '../../../libs/model/catalog/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import {
  accountOfSet,
  catalogOf,
  notOffered,
  purchaseOf,
  templatePurchaseOf,
} from '../../../libs/model/queries/prices.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { Shell } from '../shell/shell.js';
import { onListed } from './decide.js';
import { listOfferings } from './refresher.js';

const PARTS = [OfferingPart.ZONES, OfferingPart.ON_DEMAND, OfferingPart.SPOT];
/** A person waits for it. */
const DEADLINE_MS = 20_000;
/** With more, the whole list takes fewer calls. */
const MOST_TYPES = 10;

/** Reads into `draft`, a private copy of the fleet, the wanted parts of its accounts' offerings. The log gets nothing. */
export async function probeOfferings(
  draft: Fleet,
  shell: Pick<Shell, 'cloud' | 'store'>,
  isWanted: (read: Read | undefined) => boolean,
): Promise<void> {
  const { now, policy } = shell.store.world();
  if (!policy.priceRefresh) return;
  const uses = [
    ...draft.machineSets().map((set) => ({ account: accountOfSet(set), ...templatePurchaseOf(draft, set) })),
    ...draft.machines().map((machine) => ({ account: accountOf(machine), ...purchaseOf(draft, machine) })),
  ];
  const probes = [...groupBy(uses, ({ account }) => accountKey(account)).values()].map(async (own) => {
    const [{ account }] = own;
    const object = catalogRef(account);
    const catalog = catalogOf(draft, account) ?? emptyCatalog(object);
    // No check is to fail on an old list: the user may just have had a restriction lifted.
    const lacksSize = own.some((use) => notOffered(draft, account, use));
    const parts = PARTS.filter(
      (part) => isWanted(catalog.reads[part]) || (lacksSize && part === OfferingPart.ZONES),
    );
    if (parts.length === 0) return;
    const types = [...new Set(own.map(({ instanceType }) => instanceType))];
    const request = { parts, instanceTypes: types.length > MOST_TYPES ? [] : types };
    const listed = await listOfferings(shell, draft, account, request, DEADLINE_MS);
    const events = onListed(catalog, listed, account).flatMap((batch) => batch.map((kind) => ({ kind })));
    draft.apply({ commit: Commit.fromPartial({ object, time: now, events }), sequence: draft.position + 1 });
  });
  await Promise.all(probes);
}
