// Keeps pods off spot Nodes and off sets of a lower priority, by taints that exist only in the search.
import type { Pod, Taint } from '../../../libs/kube/scheduling.js';
import type { Host } from '../../../libs/scheduler/host.js';
import type { Offer, Problem, Site } from './problem.js';

const SPOT = 'drover.dev/fence-spot';
const priorityFence = (priority: number) => `drover.dev/fence-${priority}`;

export interface Fenced extends Pick<Problem, 'sites' | 'offers'> {
  /** The pods whose copies pass some fence. */
  originals: Map<Pod, Pod>;
}

export function fenced({ sites, offers }: Problem): Fenced {
  const top = sites.reduce(
    (most, { terms }) => Math.max(most, terms?.priority ?? most),
    Number.NEGATIVE_INFINITY,
  );
  const lower = [...new Set(offers.map(({ priority }) => priority))].filter((priority) => priority < top);
  const spotHosts = hostsIn('spot', sites, offers);
  const elsewhere = taintKeysOf(hostsIn('on-demand', sites, offers));
  const spotOnly = taintKeysOf(spotHosts).filter((key) => !elsewhere.includes(key));
  const asksForSpot = ({ spec }: Pod) => spec.tolerations?.some(({ key = '' }) => spotOnly.includes(key));

  const originals = new Map<Pod, Pod>();
  const withPasses = (pod: Pod, { market, priority }: NonNullable<Site['terms']>): Pod => {
    const keys = lower.filter((each) => each >= priority).map(priorityFence);
    if (market === 'spot' || asksForSpot(pod)) keys.push(SPOT);
    if (keys.length === 0) return pod;
    const tolerations = [
      ...(pod.spec.tolerations ?? []),
      ...keys.map((key) => ({ key, operator: 'Exists' })),
    ];
    const copy = { ...pod, spec: { ...pod.spec, tolerations } };
    originals.set(copy, pod);
    return copy;
  };
  const fenceSite = (site: Site): Site => {
    const { host, moving, terms } = site;
    if (!terms) return site;
    const keys = terms.market === 'spot' ? [SPOT] : [];
    return { ...site, host: behind(host, keys), moving: moving.map((pod) => withPasses(pod, terms)) };
  };
  const fenceOffer = (offer: Offer): Offer => {
    const { market, priority, template } = offer;
    const keys = [...(market === 'spot' ? [SPOT] : []), ...(priority < top ? [priorityFence(priority)] : [])];
    return { ...offer, template: { ...template, host: behind(template.host, keys) } };
  };
  return { sites: sites.map(fenceSite), offers: offers.map(fenceOffer), originals };
}

function hostsIn(market: Offer['market'], sites: Site[], offers: Offer[]): Host[] {
  return [
    ...sites.flatMap(({ host, terms }) => (terms?.market === market ? host : [])),
    ...offers.flatMap((offer) => (offer.market === market ? offer.template.host : [])),
  ];
}

function taintKeysOf(hosts: Host[]): string[] {
  const keys = new Set(hosts.flatMap(({ taints }) => taints.map(({ key }) => key)));
  // Every pod tolerates some of Kubernetes' own.
  return [...keys].filter((key) => !key.startsWith('node.kubernetes.io/'));
}

function behind(host: Host, keys: string[]): Host {
  const fences = keys.map((key): Taint => ({ key, effect: 'NoSchedule' }));
  return keys.length > 0 ? { ...host, taints: [...host.taints, ...fences] } : host;
}
