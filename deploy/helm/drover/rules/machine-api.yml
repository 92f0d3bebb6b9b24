# The Machine API's alerts, under its names. docs/reference/alerts.md is the runbook.
#
# The per-Machine rules keep only name and namespace: a new phase, node or provider id would
# otherwise make a new alert, whose `for` starts again.
groups:
  - name: machine-api
    rules:
      - alert: MachineWithoutValidNode
        expr: |
          max by (name, namespace) (mapi_machine_created_timestamp_seconds unless on (node) drover_node_info)
          unless on () drover_cluster_attached == 0
        for: 60m
        labels:
          severity: warning
        annotations:
          summary: Machine {{ $labels.namespace }}/{{ $labels.name }} has had no Node for an hour.
          runbook: docs/reference/alerts.md#machinewithoutvalidnode

      # With no cluster attached, Provisioned is as far as a Machine goes.
      - alert: MachineWithNoRunningPhase
        expr: |
          max by (name, namespace) (
            mapi_machine_created_timestamp_seconds{phase!~"Running|Deleting"}
            unless (
              mapi_machine_created_timestamp_seconds{phase="Provisioned"} and on () drover_cluster_attached == 0
            )
          )
        for: 60m
        labels:
          severity: warning
        annotations:
          summary: Machine {{ $labels.namespace }}/{{ $labels.name }} has not been Running for an hour.
          runbook: docs/reference/alerts.md#machinewithnorunningphase

      - alert: MachineNotYetDeleted
        expr: |
          max by (name, namespace) (last_over_time(mapi_machine_created_timestamp_seconds{phase="Deleting"}[15m]))
          unless on (name, namespace) drover_machine_deletion_held
        for: 360m
        labels:
          severity: warning
        annotations:
          summary: Machine {{ $labels.namespace }}/{{ $labels.name }} has been Deleting for six hours.
          runbook: docs/reference/alerts.md#machinenotyetdeleted

      - alert: MachineAPIOperatorMetricsCollectionFailing
        expr: min(mapi_mao_collector_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The metrics service cannot reach NATS, so the fleet's series are out of date.
          runbook: docs/reference/alerts.md#machineapioperatormetricscollectionfailing

      - alert: MachineHealthCheckUnterminatedShortCircuit
        expr: max by (name, namespace) (mapi_machinehealthcheck_short_circuit) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: MachineHealthCheck {{ $labels.namespace }}/{{ $labels.name }} has stopped replacing Machines.
          runbook: docs/reference/alerts.md#machinehealthcheckunterminatedshortcircuit

      - alert: MachineApproverMaxPendingCSRsReached
        expr: max(mapi_current_pending_csr) > max(mapi_max_pending_csr)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: So many kubelet certificate requests are pending that none is approved.
          runbook: docs/reference/alerts.md#machineapprovermaxpendingcsrsreached
