rule_files: [../rules/machine-api.yml]
evaluation_interval: 1m

tests:
  - name: a change of phase does not restart the hour, and a cluster is assumed
    interval: 1m
    input_series:
      - series: mapi_machine_created_timestamp_seconds{name="slow", namespace="ns", phase="Provisioning"}
        values: 1000x29 stale
      - series: mapi_machine_created_timestamp_seconds{name="slow", namespace="ns", phase="Provisioned"}
        values: _x30 1000x40
    alert_rule_test:
      - { alertname: MachineWithoutValidNode, eval_time: 59m, exp_alerts: [] }
      - { alertname: MachineWithNoRunningPhase, eval_time: 59m, exp_alerts: [] }
      - alertname: MachineWithoutValidNode
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: slow }
            exp_annotations:
              summary: Machine ns/slow has had no Node for an hour.
              runbook: docs/reference/alerts.md#machinewithoutvalidnode
      - alertname: MachineWithNoRunningPhase
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: slow }
            exp_annotations:
              summary: Machine ns/slow has not been Running for an hour.
              runbook: docs/reference/alerts.md#machinewithnorunningphase

  - name: a Running Machine needs its own Node
    interval: 1m
    input_series:
      - series: drover_cluster_attached
        values: 1x70
      - series: mapi_machine_created_timestamp_seconds{name="well", namespace="ns", phase="Running", node="node-a"}
        values: 1000x70
      - series: drover_node_info{node="node-a"}
        values: 1x70
      - series: mapi_machine_created_timestamp_seconds{name="bereft", namespace="ns", phase="Running", node="node-b"}
        values: 1000x70
      - series: mapi_machine_created_timestamp_seconds{name="unjoined", namespace="ns", phase="Provisioned"}
        values: 1000x70
    alert_rule_test:
      - alertname: MachineWithoutValidNode
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: bereft }
            exp_annotations:
              summary: Machine ns/bereft has had no Node for an hour.
              runbook: docs/reference/alerts.md#machinewithoutvalidnode
          - exp_labels: { severity: warning, namespace: ns, name: unjoined }
            exp_annotations:
              summary: Machine ns/unjoined has had no Node for an hour.
              runbook: docs/reference/alerts.md#machinewithoutvalidnode
      - alertname: MachineWithNoRunningPhase
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: unjoined }
            exp_annotations:
              summary: Machine ns/unjoined has not been Running for an hour.
              runbook: docs/reference/alerts.md#machinewithnorunningphase

  - name: with no cluster, Provisioned is well and Failed is not
    interval: 1m
    input_series:
      - series: drover_cluster_attached
        values: 0x70
      - series: mapi_machine_created_timestamp_seconds{name="well", namespace="ns", phase="Provisioned"}
        values: 1000x70
      - series: mapi_machine_created_timestamp_seconds{name="bad", namespace="ns", phase="Failed"}
        values: 1000x70
    alert_rule_test:
      - { alertname: MachineWithoutValidNode, eval_time: 65m, exp_alerts: [] }
      - alertname: MachineWithNoRunningPhase
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: bad }
            exp_annotations:
              summary: Machine ns/bad has not been Running for an hour.
              runbook: docs/reference/alerts.md#machinewithnorunningphase

  - name: a deletion takes six hours, across a gap in the scrapes
    interval: 1m
    input_series:
      - series: mapi_machine_created_timestamp_seconds{name="held", namespace="ns", phase="Deleting"}
        values: 1000x99 stale _x9 1000x270
      - series: mapi_machine_created_timestamp_seconds{name="gone", namespace="ns", phase="Deleting"}
        values: 1000x300 stale
      - series: mapi_machine_created_timestamp_seconds{name="frozen", namespace="ns", phase="Deleting"}
        values: 1000x380
      - series: drover_machine_deletion_held{name="frozen", namespace="ns"}
        values: 1x380
    alert_rule_test:
      - { alertname: MachineWithNoRunningPhase, eval_time: 90m, exp_alerts: [] }
      - { alertname: MachineNotYetDeleted, eval_time: 359m, exp_alerts: [] }
      - alertname: MachineNotYetDeleted
        eval_time: 360m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: held }
            exp_annotations:
              summary: Machine ns/held has been Deleting for six hours.
              runbook: docs/reference/alerts.md#machinenotyetdeleted

  - name: the metrics service loses NATS briefly, then for long
    interval: 1m
    input_series:
      - series: mapi_mao_collector_up{kind="mapi_machine_items"}
        values: 1 0x3 1x4 0x10
      - series: mapi_mao_collector_up{kind="mapi_machineset_items"}
        values: 1 0x3 1x4 0x10
    alert_rule_test:
      - { alertname: MachineAPIOperatorMetricsCollectionFailing, eval_time: 4m, exp_alerts: [] }
      - { alertname: MachineAPIOperatorMetricsCollectionFailing, eval_time: 14m, exp_alerts: [] }
      - alertname: MachineAPIOperatorMetricsCollectionFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The metrics service cannot reach NATS, so the fleet's series are out of date.
              runbook: docs/reference/alerts.md#machineapioperatormetricscollectionfailing

  - name: one health check stays short-circuited and another recovers
    interval: 1m
    input_series:
      - series: mapi_machinehealthcheck_short_circuit{name="workers", namespace="ns"}
        values: 1x40
      - series: mapi_machinehealthcheck_short_circuit{name="infra", namespace="ns"}
        values: 1x20 0x20
    alert_rule_test:
      - { alertname: MachineHealthCheckUnterminatedShortCircuit, eval_time: 29m, exp_alerts: [] }
      - alertname: MachineHealthCheckUnterminatedShortCircuit
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: workers }
            exp_annotations:
              summary: MachineHealthCheck ns/workers has stopped replacing Machines.
              runbook: docs/reference/alerts.md#machinehealthcheckunterminatedshortcircuit

  - name: pending requests reach the limit, then pass it
    interval: 1m
    input_series:
      - series: mapi_current_pending_csr
        values: 103x9 104x10
      - series: mapi_max_pending_csr
        values: 103x20
    alert_rule_test:
      - { alertname: MachineApproverMaxPendingCSRsReached, eval_time: 14m, exp_alerts: [] }
      - alertname: MachineApproverMaxPendingCSRsReached
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: So many kubelet certificate requests are pending that none is approved.
              runbook: docs/reference/alerts.md#machineapprovermaxpendingcsrsreached
