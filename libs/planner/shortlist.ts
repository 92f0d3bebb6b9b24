// Of thousands of choices, the few that no other beats.
import type { Pod } from '../kube/scheduling.js';
import { oncePerObject } from '../scheduler/memo.js';
import { needsOf } from '../scheduler/needs.js';
import { requestsOf, totalRequest } from '../scheduler/resources.js';
import { NodeLabel } from '../schema/well-known.js';
import { groupBy } from '../util/collections.js';
import type { Choice, Limit } from './types.js';

/** Volumes are tied to a place by labels like these. */
const PLACE = /zone|region|topology/;
/** A choice that only a limit could make useful is kept unless so many others beat it. */
const STAND_INS = 3;

/** `examples` has one pod of each sort. The choices keep their order. */
export function shortlist<C extends Choice>(
  choices: readonly C[],
  examples: readonly Pod[],
  limits: readonly Pick<Limit<C>, 'room' | 'takes'>[],
  { priceOf, mostNodes }: { priceOf(choice: C): number; mostNodes: number },
): C[] {
  const keys = labelKeysOf(examples);
  const resources = [...new Set(examples.flatMap((pod) => Object.keys(requestsOf(pod))))];
  const offers = choices.map((choice) => {
    const { host, pods } = choice.template;
    const room = resources.map((name) => (host.allocatable[name] ?? 0) - totalRequest(pods, name));
    return { choice, price: priceOf(choice), room: [...room, ...Object.values(host.volumeLimits ?? {})] };
  });
  type Offer = (typeof offers)[number];
  const bindingLimitsOf = oncePerObject(({ choice }: Offer) =>
    limits.filter((limit) => limit.takes(choice) * mostNodes > limit.room && limit.takes(choice) > 0),
  );
  const isFreer = (offer: Offer, than: Offer) =>
    bindingLimitsOf(offer).every((limit) => limit.takes(offer.choice) <= limit.takes(than.choice));

  const kept = new Set<C>();
  for (const alike of groupBy(offers, ({ choice }) => looksOf(choice, keys)).values()) {
    const front: Offer[] = [];
    for (const offer of alike.sort((a, b) => a.price - b.price)) {
      const betters = front.filter(({ room }) =>
        room.every((amount, index) => amount >= (offer.room[index] ?? 0)),
      );
      if (betters.length >= STAND_INS || betters.some((better) => isFreer(better, offer))) continue;
      front.push(offer);
      kept.add(offer.choice);
    }
  }
  return choices.filter((choice) => kept.has(choice));
}

/** Equal for choices that pods can tell apart only by their size. */
export function looksOf({ template: { host, pods } }: Choice, keys: ReadonlySet<string>): string {
  let looks = '';
  for (const key in host.labels)
    if (key !== NodeLabel.hostname && (keys.has(key) || PLACE.test(key)))
      looks += `${key}=${host.labels[key]},`;
  for (const { key, value, effect } of host.taints) looks += `${key}=${value}:${effect},`;
  for (const { metadata } of pods) looks += `${metadata.namespace}/${metadata.name},`;
  return looks + Object.keys(host.volumeLimits ?? {}).join();
}

/** The Node labels that the pods' rules read. */
export const labelKeysOf = (pods: readonly Pod[]): Set<string> => new Set(pods.flatMap(keysReadBy));

function keysReadBy(pod: Pod): string[] {
  const { choice, spreads, affinity, footprint } = needsOf(pod);
  const requirements = [
    ...choice.selector,
    ...(choice.terms ?? []).flatMap((term) => term.matchExpressions ?? []),
  ];
  return [
    ...requirements.map(({ key }) => key),
    ...[...spreads.map(({ scope }) => scope), ...affinity, ...footprint.antiAffinity].map(
      (term) => term.topologyKey,
    ),
  ];
}
