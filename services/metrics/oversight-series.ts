import { sizeOf, union } from '../../libs/eventlog/ranges.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { accountsWithStrays, isObserveOnly, modeOf, oversightAt } from '../../libs/model/fleet/mode.js';
import { straysRef } from '../../libs/model/oversight/state.js';
import { type Family, gauge } from './family.js';

const NAMED_RANGES = 20;

export function oversightSeries(fleet: Fleet): Family[] {
  const { restore, withheld } = modeOf(fleet);
  const single = (holds: boolean) => [{ labels: {}, value: Number(holds) }];
  return [
    gauge(
      'drover_observe_only',
      'Whether Drover writes to no cloud and no cluster',
      single(isObserveOnly(fleet)),
    ),
    gauge(
      'drover_restore_unconfirmed',
      'Whether a restore awaits confirmation',
      single(restore?.confirmed === false && restore.backupTakenAt > 0),
    ),
    gauge(
      'drover_log_damaged',
      'Whether commits are missing from the log, and nobody has confirmed that',
      single(fleet.losses.open.length > 0),
    ),
    gauge(
      'drover_log_missing_commits',
      'The size of one range of missing commits, for the first 20',
      missingRanges(fleet),
    ),
    gauge(
      'drover_withheld_actions',
      'What Drover would do now if it were not observe-only',
      Object.entries(withheld).map(([action, value]) => ({ labels: { action }, value })),
    ),
    ...straySeries(fleet),
  ];
}

function missingRanges(fleet: Fleet) {
  return union(fleet.losses.open)
    .slice(0, NAMED_RANGES)
    .map((loss) => ({
      labels: { first: String(loss.first), last: String(loss.last) },
      value: sizeOf(loss),
    }));
}

function straySeries(fleet: Fleet): Family[] {
  const accounts = accountsWithStrays(fleet).flatMap(
    (key) => oversightAt(straysRef(key), fleet).strays ?? [],
  );
  // Two sets of credentials can see the same resource.
  const byId = new Map(
    accounts.flatMap(({ provider, region, strays }) =>
      strays.map(
        ({ kind, id, released }) => [id, { provider, region, kind, id, released: String(released) }] as const,
      ),
    ),
  );
  const named = [...byId.values()];
  const total = (released: string, unnamed: 'moreReleased' | 'moreUnclaimed') => ({
    labels: { released },
    value: accounts.reduce(
      (sum, account) => sum + account[unnamed],
      named.filter((each) => each.released === released).length,
    ),
  });
  return [
    gauge('drover_strays', "Cloud resources that have the cluster's tag and no Machine", [
      total('false', 'moreUnclaimed'),
      total('true', 'moreReleased'),
    ]),
    gauge(
      'drover_stray_info',
      'One of those resources, for at most 500 in each account',
      named.map((labels) => ({ labels, value: 1 })),
    ),
  ];
}
