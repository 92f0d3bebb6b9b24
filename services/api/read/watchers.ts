import type { FastifyReply } from 'fastify';
import { StatusError } from '../../../libs/kube/status.js';
import type { Call } from '../http/exchange.js';
import type { Projection } from '../projection/projection.js';
import type { ApiSeries } from '../series.js';
import { Watch, type WatchLimits } from './watch.js';

/** The open watches. */
export class Watchers {
  readonly #open = new Set<Watch>();

  constructor(
    private readonly projection: Projection,
    private readonly limits: WatchLimits,
    private readonly series: ApiSeries,
  ) {}

  async serve(call: Call, reply: Pick<FastifyReply, 'raw'> & { hijack(): unknown }): Promise<void> {
    const { limits, series } = this;
    if (this.#open.size >= limits.watchers)
      throw new StatusError('TooManyRequests', `${limits.watchers} watches are open, which is the limit`);
    const watch = new Watch(this.projection, call, limits);
    reply.hijack();
    series.requests.inc({ verb: call.verb, resource: call.type.plural, code: 200 });
    series.watchers.set(this.#open.add(watch).size);
    try {
      if (!(await watch.stream(reply.raw))) series.cutOff.inc();
    } finally {
      this.#open.delete(watch);
      series.watchers.set(this.#open.size);
    }
  }

  /** A client resumes at once after an orderly end. Resolves when those that keep up have had theirs. */
  async endAll(): Promise<void> {
    for (const watch of this.#open) watch.end();
    await new Promise(setImmediate);
  }
}
