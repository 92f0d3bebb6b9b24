import { dashboard } from './layout.js';
import { graph, stackedGraph } from './panels.js';
import { recentQuantile, totalPerMinute } from './promql.js';

const REQUESTS = 'drover_api_requests_total';
const DURATIONS = 'drover_api_request_duration_seconds_bucket';

const byVerb = stackedGraph(
  { title: 'Requests per minute, by verb', description: 'Discovery counts as "other".' },
  { '{{verb}}': totalPerMinute('verb', REQUESTS) },
);

const byCode = stackedGraph(
  {
    title: 'Requests per minute, by status',
    description: '401 and 403 are refused callers, and 409 conflicts.',
  },
  { '{{code}}': totalPerMinute('code', REQUESTS) },
);

const latency = graph(
  {
    title: 'Latency by verb',
    description: 'The 95th percentile of the past 5 minutes, watches apart.',
    unit: 's',
  },
  { '{{verb}}': recentQuantile(0.95, DURATIONS, '5m', ['verb']) },
);

const watches = graph(
  { title: 'Watches', description: 'A client that stops reading is cut off.' },
  {
    open: 'sum(drover_api_watchers)',
    'cut off per minute': 'sum(increase(drover_api_slow_watchers_total[1m]))',
  },
);

const events = stackedGraph(
  { title: 'Events sent to the cluster per minute', description: 'None unless the API is aggregated.' },
  { '{{outcome}}': totalPerMinute('outcome', 'drover_api_cluster_events_total') },
);

export const api = dashboard({
  uid: 'drover-api',
  title: 'Drover: API',
  description: 'What kubectl and other Kubernetes clients ask of Drover.',
  sections: { Requests: [[byVerb, byCode], [latency]], 'Watches and Events': [[watches, events]] },
});
