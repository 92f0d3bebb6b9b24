import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { type HealthCheck, isRestricted } from '../../libs/model/health-check/state.js';
import { contradictingNode } from '../../libs/model/machine/absence.js';
import { rivalOf } from '../../libs/model/machine/state.js';
import { counter, type Family, gauge } from './family.js';

/** Nodes, health checks and certificate requests, as the log has them. */
export function clusterSeries(fleet: Fleet): Family[] {
  const { attached, outage, certificates } = fleet.cluster();
  const single = (value: number | boolean) => [{ labels: {}, value: Number(value) }];
  const perCheck = (measure: (check: HealthCheck) => number | boolean) =>
    fleet.healthChecks().map((check) => ({
      labels: { name: check.ref.name, namespace: check.ref.namespace },
      value: Number(measure(check)),
    }));

  return [
    gauge('drover_cluster_attached', 'Whether the controller has a kubeconfig', single(attached)),
    gauge(
      'drover_cluster_reachable',
      "Whether the attached cluster's API can be read",
      single(attached && !outage),
    ),
    gauge(
      'drover_node_info',
      'A Node that exists and is linked to a Machine',
      fleet.machines().flatMap(({ node }) => (node?.exists ? { labels: { node: node.name }, value: 1 } : [])),
    ),
    gauge(
      'drover_machine_vm_denied',
      'A Machine whose VM the cloud does not show, while its Node reports in',
      fleet
        .machines()
        .filter(contradictingNode)
        .map(({ ref: { name, namespace } }) => ({ labels: { name, namespace }, value: 1 })),
    ),
    gauge(
      'drover_machine_two_managers',
      "A Machine whose VM a Machine in the cluster's own API holds too",
      fleet
        .machines()
        .filter(rivalOf)
        .map(({ ref: { name, namespace } }) => ({ labels: { name, namespace }, value: 1 })),
    ),
    gauge(
      'drover_blocked_drains',
      'Drains that cannot go on',
      single(fleet.machines().filter(({ drain }) => drain?.blocked).length),
    ),
    gauge(
      'mapi_machinehealthcheck_nodes_covered',
      'Machines that the check selects',
      perCheck(({ assessment }) => assessment?.expected ?? 0),
    ),
    gauge(
      'mapi_machinehealthcheck_short_circuit',
      'Whether too many Machines are unhealthy for remediation',
      perCheck(({ assessment }) => assessment !== undefined && isRestricted(assessment)),
    ),
    counter(
      'mapi_machinehealthcheck_remediation_success_total',
      'Machines that the check has deleted',
      perCheck(({ remediations }) => remediations),
    ),
    gauge(
      'mapi_current_pending_csr',
      "Nodes' certificate requests of the last hour that are pending",
      certificates ? single(certificates.pending) : [],
    ),
    gauge(
      'mapi_max_pending_csr',
      'With more pending requests than this, none is approved',
      certificates ? single(certificates.limit) : [],
    ),
  ];
}
