import type { Resource } from '../../libs/model/common/resource.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { KINDS } from '../../libs/resources/kinds.js';
import { groupBy } from '../../libs/util/collections.js';
import { PHASES, phaseOf } from '../../libs/views/machine.js';
import { type ReplicaCounts, replicaCounts } from '../../libs/views/machine-set.js';
import { type Family, gauge } from './family.js';
import { rolloutSeries } from './rollout-series.js';

const nameLabels = ({ ref }: Resource<unknown>) => ({ name: ref.name, namespace: ref.namespace });
const createdSeconds = ({ createdAt }: Resource<unknown>) => Math.floor(createdAt / 1000);

/** The gauges, read off the fleet as it is now. `current` is false while the log is out of reach. */
export function fleetSeries(fleet: Fleet, current: boolean): Family[] {
  const machines = fleet.machines();
  const byPhase = groupBy(machines, phaseOf);
  const sets = fleet.machineSets().map((set) => ({ set, counts: replicaCounts(fleet, set) }));
  const perSet = (field: keyof ReplicaCounts) =>
    sets.map(({ set, counts }) => ({ labels: nameLabels(set), value: counts[field] ?? 0 }));

  return [
    gauge('mapi_machine_items', 'Machines that exist', [{ labels: {}, value: machines.length }]),
    gauge('mapi_machineset_items', 'MachineSets that exist', [{ labels: {}, value: sets.length }]),
    gauge(
      'mapi_mao_collector_up',
      'Whether the counts are current',
      ['mapi_machine_items', 'mapi_machineset_items'].map((kind) => ({
        labels: { kind },
        value: Number(current),
      })),
    ),
    gauge(
      'mapi_machine_created_timestamp_seconds',
      'When the Machine was created',
      machines.map((machine) => ({
        labels: {
          ...nameLabels(machine),
          spec_provider_id: machine.vm?.instance.providerId ?? '',
          node: machine.node?.name ?? '',
          api_version: KINDS.Machine.apiVersion,
          phase: phaseOf(machine),
        },
        value: createdSeconds(machine),
      })),
    ),
    gauge(
      'mapi_machineset_created_timestamp_seconds',
      'When the MachineSet was created',
      sets.map(({ set }) => ({
        labels: { ...nameLabels(set), api_version: KINDS.MachineSet.apiVersion },
        value: createdSeconds(set),
      })),
    ),
    gauge('mapi_machine_set_status_replicas', 'Members of the set', perSet('replicas')),
    gauge('mapi_machine_set_status_replicas_ready', 'Members whose Node is ready', perSet('readyReplicas')),
    gauge(
      'mapi_machine_set_status_replicas_available',
      'Members that have been ready for minReadySeconds',
      perSet('availableReplicas'),
    ),
    ...rolloutSeries(fleet),
    gauge(
      'drover_machines',
      'Machines by phase',
      PHASES.map((phase) => ({ labels: { phase }, value: byPhase.get(phase)?.length ?? 0 })),
    ),
  ];
}
