import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { CATALOG } from '../../../libs/model/catalog/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { currencyOf } from '../../../libs/model/queries/prices.js';
import type { Sample, TrendData } from './contract.js';
import { hourlyOf } from './fleet-data.js';

const STEP_MS = 1000;
/** Samples may be this share of their age apart, which leaves a few thousand of 30 days. */
const COARSENESS = 1 / 400;
const THIN_EVERY = 1000;

export interface SavedTrend {
  samples: Sample[];
}

/** The fleet's size and cost over time, noted while the log is folded, so that the chart needs no replay. */
export class Trend {
  readonly #fleet: Fleet;
  readonly #hourlyByUid = new Map<string, number>();
  readonly #changed = new Map<string, ObjectRef>();
  #pricesChanged = false;
  #hourly = 0;
  #samples: Sample[] = [];
  #sinceThinning = 0;
  /** Of the latest commit. */
  #time: number | undefined;

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  /** Call it before the fleet takes the commit. */
  note({ commit, storedAt, image, losses }: StoredCommit): void {
    if (losses) return;
    // As in Past, no commit counts as later than the server stored it.
    const time = Math.min(commit.time, storedAt ?? commit.time);
    if (this.#time !== undefined && Math.floor(time / STEP_MS) > Math.floor(this.#time / STEP_MS))
      this.#sample(this.#time);
    this.#time = Math.max(time, this.#time ?? time);
    const { object } = commit;
    if (image || object?.kind === CATALOG || object?.kind === 'PriceList') this.#pricesChanged = true;
    else if (object?.kind === 'Machine') this.#changed.set(object.uid, object);
  }

  /** For a checkpoint, whose stand-in has every Machine priced anew. */
  save(): SavedTrend {
    return { samples: [...this.#samples] };
  }

  load({ samples }: SavedTrend): void {
    this.#samples = this.#time === undefined ? samples : thin(samples, this.#time);
  }

  data(now: number): TrendData {
    if (this.#time !== undefined) this.#sample(this.#time);
    // The fleet cannot be shown as it was before the horizon.
    const begins = this.#fleet.horizon.time;
    const first = this.#samples.findLastIndex(([time]) => time <= begins);
    this.#samples.splice(0, first);
    const samples = this.#samples.map(([time, ...values]): Sample => [Math.max(time, begins), ...values]);
    return { now: Math.max(now, this.#time ?? 0), currency: currencyOf(this.#fleet), samples };
  }

  #sample(time: number): void {
    this.#reprice();
    // A running sum gathers rounding errors.
    const hourly = Math.max(0, Number(this.#hourly.toFixed(6)));
    const machines = this.#fleet.count('Machine');
    const last = this.#samples.at(-1);
    if (last?.[1] === machines && last[2] === hourly) return;
    if (last?.[0] === time) this.#samples.pop();
    this.#samples.push([time, machines, hourly]);
    if (++this.#sinceThinning < THIN_EVERY) return;
    this.#sinceThinning = 0;
    this.#samples = thin(this.#samples, time);
  }

  #reprice(): void {
    if (this.#pricesChanged) for (const { ref } of this.#fleet.machines()) this.#changed.set(ref.uid, ref);
    this.#pricesChanged = false;
    for (const [uid, ref] of this.#changed) {
      const machine = this.#fleet.machine(ref);
      const hourly = machine && hourlyOf(this.#fleet, machine);
      this.#hourly += (hourly ?? 0) - (this.#hourlyByUid.get(uid) ?? 0);
      if (hourly) this.#hourlyByUid.set(uid, hourly);
      else this.#hourlyByUid.delete(uid);
    }
    this.#changed.clear();
  }
}

/** Drops a sample only if it and the one before it were both short-lived, so a level that lasted stays right. */
function thin(samples: Sample[], now: number): Sample[] {
  const kept: Sample[] = [];
  for (const [index, sample] of samples.entries()) {
    const [before, after] = [kept.at(-1), samples[index + 1]];
    if (!before || !after || after[0] - before[0] > (now - sample[0]) * COARSENESS) kept.push(sample);
  }
  return kept;
}
