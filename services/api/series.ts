import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { EVENT_OUTCOMES } from './events/cluster-writer.js';

export type ApiSeries = ReturnType<typeof apiSeries>;

export function apiSeries() {
  const registry = new Registry();
  const registers = [registry];
  const series = {
    registry,
    requests: new Counter({
      name: 'drover_api_requests_total',
      help: 'Requests to the Kubernetes API',
      labelNames: ['verb', 'resource', 'code'],
      registers,
    }),
    durations: new Histogram({
      name: 'drover_api_request_duration_seconds',
      help: 'How long requests took, watches apart',
      labelNames: ['verb'],
      buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
      registers,
    }),
    watchers: new Gauge({ name: 'drover_api_watchers', help: 'Open watches', registers }),
    cutOff: new Counter({
      name: 'drover_api_slow_watchers_total',
      help: 'Watches that were cut off because their client had stopped reading',
      registers,
    }),
    clusterEvents: new Counter({
      name: 'drover_api_cluster_events_total',
      help: 'Tries at writing an Event to the cluster',
      labelNames: ['outcome'],
      registers,
    }),
  };
  for (const outcome of EVENT_OUTCOMES) series.clusterEvents.inc({ outcome }, 0);
  return series;
}
