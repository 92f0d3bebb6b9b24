import { PROVIDERS } from '../../libs/providers/provider.js';
import { counter, type Family, histogram } from './family.js';
import { CALL_BUCKETS, PHASE_BUCKETS, type Tally } from './tally.js';

const CLASSES = ['invalid', 'capacity', 'quota', 'auth', 'throttled', 'transient'];

export function tallySeries(tally: Tally): Family[] {
  // A series that first appears at 1 has no increase(), so those for alerts start at 0.
  const zeros = PROVIDERS.flatMap((provider) => CLASSES.map((name) => ({ provider, class: name })));
  const byClass = {
    ...Object.fromEntries(zeros.map((labels) => [JSON.stringify(labels), { labels, value: 0 }])),
    ...tally.failuresByClass,
  };
  return [
    ...Object.entries(tally.machineFailures).map(([operation, series]) =>
      counter(
        `mapi_instance_${operation}_failed`,
        `Failed cloud calls to ${operation} the Machine's instance`,
        Object.values(series),
      ),
    ),
    histogram(
      'mapi_machine_phase_transition_seconds',
      'Age of a Machine on entering a phase',
      PHASE_BUCKETS,
      Object.values(tally.phaseTransitions),
    ),
    counter(
      'drover_instance_failures_total',
      'The mapi_instance_*_failed counters, summed over every Machine there has been',
      Object.entries(tally.fleetFailures).map(([operation, value]) => ({ labels: { operation }, value })),
    ),
    counter('drover_cloud_calls_total', 'Attempts at cloud calls', Object.values(tally.calls)),
    counter('drover_cloud_call_failures_total', 'Failed cloud calls by error class', Object.values(byClass)),
    histogram(
      'drover_cloud_call_duration_seconds',
      'Time from sending a cloud call to its outcome',
      CALL_BUCKETS,
      Object.values(tally.callDurations),
    ),
  ];
}
