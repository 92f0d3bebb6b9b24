// Finds a cheap packing: several greedy ones, and then ruin and recreate on the best of them.
import { Ledger } from './ledger.js';
import type { Bin, Item, Kind, Problem } from './problem.js';
import { Random } from './random.js';
import { Rebuilder } from './rebuild.js';
import { type Worth, worthOf } from './worth.js';

/** Of the work, for whole packings. The rest improves a few bins at a time. */
const OPENING_SHARE = 0.15;
const MAX_OPENINGS = 60;
/** With less than this, even the first packing tries few kinds. */
const LITTLE_WORK = 500_000;
const MAX_RUINED = 5;
/** A problem with few pods, or few sorts of them, has few packings, so its search ends early. */
const STEPS_PER_PAIR = 30;
const PODS_THAT_COUNT = 10;
/** How much it counts that the waste gathers in few bins, where a smaller kind can then save it. */
const GATHERING = 0.3;
/** The setback that is put up with at first, as a share of a bin's mean price. */
const HEAT = 0.02;
const TOLERANCE = 1e-9;

/**
 * `work` is about the number of times that an item is held against a bin. Items that nothing takes are left
 * out. With Nodes that exist, the answer is never worse than to keep them all.
 */
export function solve(problem: Problem, work: number): Bin[] {
  return new Search(problem, work).run();
}

class Search {
  private readonly ledger: Ledger;
  private readonly random = new Random();
  private readonly worth: Worth;
  private readonly builder: Rebuilder;
  private readonly existing: Kind[];
  /** For an item that is left out. It outweighs any price. */
  private readonly fine: number;
  private bins: Bin[] = [];
  private best = { bins: this.bins, cost: Number.POSITIVE_INFINITY };

  constructor(
    private readonly problem: Problem,
    private readonly work: number,
  ) {
    this.ledger = new Ledger(problem);
    this.worth = worthOf(problem);
    this.builder = new Rebuilder(problem, this.ledger, this.worth, this.random);
    this.existing = problem.kinds.filter(({ own }) => own);
    this.fine = 1 + 2 * problem.kinds.reduce((most, { price }) => Math.max(most, price), 0);
  }

  run(): Bin[] {
    const { items } = this.problem;
    const pods = items.reduce((sum, { count }) => sum + Math.min(count, PODS_THAT_COUNT), 0);
    const steps = STEPS_PER_PAIR * (items.length * pods + this.existing.length);
    if (this.existing.length > 0) {
      this.replaceAll(this.existing.map((kind) => ({ kind, added: new Map() })));
      this.note();
    }
    for (let round = 0; round < Math.min(MAX_OPENINGS, steps / 10) && !this.isOptimal(); round++) {
      this.packAnew(round);
      if (this.builder.work > OPENING_SHARE * this.work) break;
    }
    this.replaceAll(this.best.bins);
    for (let step = 0; this.bins.length > 0 && !this.isOptimal(); step++) {
      const progress = Math.max(step / steps, this.builder.work / this.work);
      if (progress >= 1) break;
      this.ruinAndRecreate((HEAT * (1 - progress) * this.ledger.price) / this.bins.length);
    }
    return this.best.bins;
  }

  private isOptimal(): boolean {
    return this.best.cost <= this.worth.bound + TOLERANCE;
  }

  private packAnew(round: number): void {
    const { builder, random } = this;
    this.replaceAll([]);
    const standard = 0.7 + 0.3 * random.next();
    const kept = this.existing.filter(
      (kind) => builder.valueOf(kind.own, this.worth.items) >= standard * kind.price,
    );
    const effort = {
      trials: this.work < LITTLE_WORK ? 3 : 8,
      noise: round === 0 ? 0 : 0.2,
      ceiling: Number.POSITIVE_INFINITY,
    };
    this.bins = builder.rebuild(this.problem.items, random.shuffled(kept), effort);
    this.note();
    this.correctValues();
  }

  /** An item that ended in a wasteful bin is worth more, so that the next packing finds it a good one early. */
  private correctValues(): void {
    const { values } = this.builder;
    const charged = values.map(() => ({ price: 0, count: 0 }));
    for (const { kind, added } of this.bins) {
      const markup = kind.own ? 0 : kind.price / this.builder.valueOf(added);
      for (const [{ index }, count] of markup > 0 ? added : []) {
        const sum = charged[index];
        if (!sum) continue;
        sum.price += count * markup * (values[index] ?? 0);
        sum.count += count;
      }
    }
    charged.forEach(({ price, count }, index) => {
      if (count > 0) values[index] = 0.8 * (values[index] ?? 0) + (0.2 * price) / count;
    });
  }

  private ruinAndRecreate(heat: number): void {
    const { ledger, random, builder } = this;
    const ruined = this.pickBins();
    const before = this.cost() + this.scatter(ruined) - this.gathering(ruined);
    const allowed = before - heat * Math.log(1 - random.next());
    const priceOfRuined = ruined.reduce((sum, { kind }) => sum + kind.price, 0);
    for (const bin of ruined) ledger.enter(bin, -1);

    const kept = ruined.flatMap(({ kind }) =>
      kind.own && (kind.price <= 0 || random.next() < 0.6) ? kind : [],
    );
    const comeback = random.favouring(this.existing, 4, (kind) =>
      ledger.mayOpen(kind) ? random.next() : -1,
    );
    if (comeback && random.next() < 0.5) kept.push(comeback);
    const built = builder.rebuild(this.leftOver(), kept, {
      trials: 1 + random.below(3),
      noise: random.next(),
      ceiling: allowed + GATHERING * priceOfRuined,
    });

    if (this.cost() + this.scatter(built) - this.gathering(built) <= allowed && ledger.isSound()) {
      this.bins = [...this.bins.filter((bin) => !ruined.includes(bin)), ...built];
      builder.work += this.bins.length;
      this.note();
    } else {
      for (const bin of built) ledger.enter(bin, -1);
      for (const bin of ruined) ledger.enter(bin, 1);
    }
  }

  /** One that is wasteful, and some others. */
  private pickBins(): Bin[] {
    const { random, bins } = this;
    const waste = (bin: Bin) =>
      (bin.kind.price || this.worth.of(bin.kind.room.cpu, bin.kind.room.memory)) - this.worthIn(bin);
    const picked = new Set<Bin | undefined>([random.favouring(bins, 1 + random.below(4), waste)]);
    for (let more = 1 + random.below(MAX_RUINED - 1); more > 0; more--)
      picked.add(bins[random.below(bins.length)]);
    const found = [...picked].filter((bin) => bin !== undefined);
    this.builder.work += 100 + 3 * this.problem.items.length;
    for (const { kind, added } of found) this.builder.work += 6 * (added.size + (kind.own?.size ?? 0));
    return found;
  }

  private gathering(bins: Bin[]): number {
    let sum = 0;
    for (const bin of bins) {
      const worth = this.worthIn(bin);
      sum += worth * (bin.kind.price > 0 ? Math.min(1, worth / bin.kind.price) : 1);
    }
    return GATHERING * sum;
  }

  private scatter(bins: Bin[]): number {
    const { scatterPrice, spreads } = this.problem;
    if (scatterPrice === 0 || spreads.length === 0) return 0;
    return scatterPrice * bins.filter(({ added }) => [...added.keys()].some(({ spread }) => spread)).length;
  }

  private worthIn({ kind, added }: Bin): number {
    return this.builder.valueOf(added, this.worth.items) + this.builder.valueOf(kind.own, this.worth.items);
  }

  private leftOver(): Item[] {
    return this.problem.items.filter((item) => this.ledger.leftOf(item) > 0);
  }

  private cost(): number {
    let left = 0;
    for (const item of this.problem.items) left += this.ledger.leftOf(item);
    return this.ledger.price + this.fine * left;
  }

  private note(): void {
    if (this.cost() >= this.best.cost) return;
    const cost = this.cost() + this.scatter(this.bins);
    if (cost < this.best.cost - TOLERANCE && this.ledger.isSound()) this.best = { bins: this.bins, cost };
  }

  private replaceAll(bins: Bin[]): void {
    for (const bin of this.bins) this.ledger.enter(bin, -1);
    for (const bin of bins) this.ledger.enter(bin, 1);
    this.bins = bins;
  }
}
