// Turns a packing into moves that share no new Node, so that each can be carried out, or given up, by itself.
import type { Pod } from '../kube/scheduling.js';
import { groupBy } from '../util/collections.js';
import type { Filled } from './model.js';

/** A move that the simulation has yet to check. */
export interface Draft<C, N> {
  remove: N[];
  /** Each has a `choice` if it is new, and otherwise a `host`. */
  targets: { choice?: C; host?: string; pods: Pod[] }[];
}

export function merged<C, N>(drafts: Draft<C, N>[]): Draft<C, N> {
  return {
    remove: drafts.flatMap(({ remove }) => remove),
    targets: drafts.flatMap(({ targets }) => targets),
  };
}

export function draftsOf<C, N extends { pods: readonly Pod[] }>(
  removed: N[],
  packing: Filled<C>[],
  groups: Pod[][],
): Draft<C, N>[] {
  const groupOf = new Map(groups.flatMap((group) => group.map((pod) => [pod, group] as const)));
  const sources = removed.map((node) => ({
    left: groupBy(node.pods, (pod) => groupOf.get(pod)),
    draft: { remove: [node], targets: [] } as Draft<C, N>,
  }));
  type Source = (typeof sources)[number];

  // New Nodes choose first, since only they tie their sources together.
  for (const { site, added } of packing.toSorted((a, b) => Number(!a.site.choice) - Number(!b.site.choice))) {
    const wanted = new Map(added);
    const supplyOf = ({ left }: Source) =>
      [...wanted].reduce((sum, [group, count]) => sum + Math.min(count, left.get(group)?.length ?? 0), 0);
    const ranked = sources
      .map((source) => ({ source, supply: supplyOf(source) }))
      .sort((a, b) => b.supply - a.supply);
    const supplies = ranked.flatMap(({ source }) => {
      const pods = [...wanted].flatMap(([group, count]) => {
        const taken = source.left.get(group)?.splice(0, count) ?? [];
        wanted.set(group, count - taken.length);
        return taken;
      });
      return pods.length > 0 ? { source, pods } : [];
    });
    if (!site.choice) {
      for (const { source, pods } of supplies) source.draft.targets.push({ host: site.host, pods });
      continue;
    }
    const tied = new Set(supplies.map(({ source }) => source.draft));
    const draft = merged([...tied]);
    draft.targets.push({ choice: site.choice, pods: supplies.flatMap(({ pods }) => pods) });
    for (const source of sources) if (tied.has(source.draft)) source.draft = draft;
  }
  return [...new Set(sources.map(({ draft }) => draft))];
}
