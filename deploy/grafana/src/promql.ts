// rate() and increase() miss what a series had counted when it first appeared, which for a rare
// error or a single launch is everything. These queries do not.

/** Is there whenever the metrics service was scraped. */
const SCRAPED = 'mapi_machine_items';

/** A counter's growth in each minute, summed by `labels`. A series is new only if a scrape lacked it. */
export function totalPerMinute(labels: string, counter: string): string {
  const newcomers = `(${counter} unless ${counter} offset 1m) and on () ${SCRAPED} offset 1m`;
  return `sum by (${labels}) (${newcomers} or increase(${counter}[1m]))`;
}

/** As `totalPerMinute`, for a counter of the metrics service, each of whose replicas counts everything. */
export function perMinute(labels: string, counter: string): string {
  return `max by (${labels}) (${totalPerMinute(`instance, ${labels}`, counter)})`;
}

/**
 * A quantile of what `buckets` gained in the last `window`, and no point where they gained nothing.
 * Drover's counters survive a restart, so a plain difference is enough.
 */
export function recentQuantile(quantile: number, buckets: string, window: string, by: string[] = []): string {
  const gained = `${buckets} - (${buckets} offset ${window} or 0 * ${buckets})`;
  return `histogram_quantile(${quantile}, sum by (${[...by, 'le'].join(', ')}) (${gained})) >= 0`;
}

/** How many series match. Unlike `or vector(0)`, it does not claim 0 while the metrics service is down. */
export function countOf(expr: string): string {
  return `count(${expr}) or 0 * max(${SCRAPED})`;
}
