// Bin packing with prices. It knows nothing of Kubernetes: an item stands for alike pods, and a bin for a Node.

export interface Size {
  cpu: number;
  memory: number;
  pods: number;
  /** The further resources that some item needs, in one order for the whole problem. */
  others: number[];
}

export interface Item {
  index: number;
  count: number;
  size: Size;
  /** The other items that it cannot share a bin with. */
  rivals: Item[];
  /** Whether it has rivals, or a cap on how many share a bin. */
  isPicky: boolean;
  spread?: Spread;
}

/** Keeps the pods of some items even over domains, such as zones. */
export interface Spread {
  index: number;
  maxSkew: number;
  /** For each domain, the pods that are there and are no part of the problem. */
  base: number[];
  /** Once every domain has `low`, the rest may raise any of them to `high`. */
  low: number[];
  high: number[];
  /** By the index of a kind. */
  domainOf: (number | undefined)[];
}

export interface Kind {
  index: number;
  price: number;
  room: Size;
  /** How many of the item a bin may get, whatever their size. */
  capOf(item: Item): number;
  /** Set for a Node that exists. There is only one such bin, and it comes with these items. */
  own?: ReadonlyMap<Item, number>;
  /** What a bin takes of each limit. */
  takes: number[];
}

export interface Problem {
  items: Item[];
  kinds: Kind[];
  spreads: Spread[];
  /** What all the bins together may take. */
  limits: number[];
  /** What it costs, beyond its price, that a bin gets items which spread. */
  scatterPrice: number;
}

export interface Bin {
  kind: Kind;
  /** Without the kind's own. */
  added: Map<Item, number>;
}

export const emptySize = ({ others }: Size): Size => ({
  cpu: 0,
  memory: 0,
  pods: 0,
  others: others.map(() => 0),
});

export const copyOf = (size: Size): Size => ({ ...size, others: [...size.others] });

export function addSize(total: Size, { cpu, memory, pods, others }: Size, times: number): void {
  total.cpu += cpu * times;
  total.memory += memory * times;
  total.pods += pods * times;
  for (let index = 0; index < others.length; index++)
    total.others[index] = (total.others[index] ?? 0) + (others[index] ?? 0) * times;
}

/** What asks for none of a resource fits a room that is short of it. */
export function timesIn(room: Size, { cpu, memory, pods, others }: Size): number {
  let times = room.pods / pods;
  if (cpu > 0) times = Math.min(times, room.cpu / cpu);
  if (memory > 0) times = Math.min(times, room.memory / memory);
  for (let index = 0; index < others.length; index++) {
    const amount = others[index] ?? 0;
    if (amount > 0) times = Math.min(times, (room.others[index] ?? 0) / amount);
  }
  return Math.floor(times);
}

export const suits = (kind: Kind, item: Item): boolean =>
  kind.own?.has(item) || (timesIn(kind.room, item.size) > 0 && kind.capOf(item) > 0);
