rule_files: [../rules/drover.yml]
evaluation_interval: 1m

tests:
  - name: one bad AMI fails one call and one Machine
    interval: 1m
    input_series:
      - series: drover_instance_failures_total{operation="create"}
        values: 0 0 1x40
      - series: drover_machines{phase="Failed"}
        values: 0 0 1x40
    alert_rule_test:
      - { alertname: DroverCreatesFailing, eval_time: 6m, exp_alerts: [] }
      - alertname: DroverCreatesFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Cloud calls to create instances have failed, and Machines are held back or Failed.
              runbook: docs/reference/alerts.md#drovercreatesfailing
      - { alertname: DroverCreatesFailing, eval_time: 35m, exp_alerts: [] }

  - name: a shortage of capacity holds Machines back
    interval: 1m
    input_series:
      - series: drover_instance_failures_total{operation="create"}
        values: 0+3x60
      - series: drover_machines{phase="Failed"}
        values: 0x60
      - series: drover_blocked_objects{kind="Machine", class="capacity"}
        values: 0 3x59
    alert_rule_test:
      - alertname: DroverCreatesFailing
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Cloud calls to create instances have failed, and Machines are held back or Failed.
              runbook: docs/reference/alerts.md#drovercreatesfailing

  - name: a retry mends a failed create
    interval: 1m
    input_series:
      - series: drover_instance_failures_total{operation="create"}
        values: 0 0 5x20
      - series: drover_machines{phase="Failed"}
        values: 0x22
      - series: drover_blocked_objects{kind="Launch", class="transient"}
        values: 0 0 1 0x19
    alert_rule_test:
      - { alertname: DroverCreatesFailing, eval_time: 10m, exp_alerts: [] }

  - name: a missing secret makes no call
    interval: 1m
    input_series:
      - series: drover_blocked_objects{kind="Machine", class="auth"}
        values: 2x15 0x5
      - series: drover_cloud_call_failures_total{provider="aws", class="auth"}
        values: 0x20
    alert_rule_test:
      - { alertname: DroverBadCredentials, eval_time: 9m, exp_alerts: [] }
      - alertname: DroverBadCredentials
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Cloud credentials are missing, refused or short of a permission.
              runbook: docs/reference/alerts.md#droverbadcredentials
      - { alertname: DroverBadCredentials, eval_time: 16m, exp_alerts: [] }

  - name: the cloud keeps refusing calls that hold no object back
    interval: 1m
    input_series:
      - series: drover_blocked_objects{kind="Machine", class="auth"}
        values: 0x20
      - series: drover_cloud_call_failures_total{provider="aws", class="auth"}
        values: 0+1x20
    alert_rule_test:
      - alertname: DroverBadCredentials
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Cloud credentials are missing, refused or short of a permission.
              runbook: docs/reference/alerts.md#droverbadcredentials

  - name: a rotation costs one refusal, and other trouble is not about credentials
    interval: 1m
    input_series:
      - series: drover_blocked_objects{kind="Account", class="auth"}
        values: 0 1 0x18
      - series: drover_blocked_objects{kind="Machine", class="quota"}
        values: 4x20
      - series: drover_cloud_call_failures_total{provider="aws", class="auth"}
        values: 0 1x19
    alert_rule_test:
      - { alertname: DroverBadCredentials, eval_time: 11m, exp_alerts: [] }

  - name: one provider throttles all the time and another in one burst
    interval: 1m
    input_series:
      - series: drover_cloud_call_failures_total{provider="aws", class="throttled"}
        values: 0+2x20
      - series: drover_cloud_call_failures_total{provider="azure", class="throttled"}
        values: 0 200 500x18
      - series: drover_cloud_call_failures_total{provider="azure", class="transient"}
        values: 0+2x20
    alert_rule_test:
      - { alertname: DroverSustainedThrottling, eval_time: 15m, exp_alerts: [] }
      - alertname: DroverSustainedThrottling
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, provider: aws }
            exp_annotations:
              summary: aws keeps throttling Drover's calls.
              runbook: docs/reference/alerts.md#droversustainedthrottling

  - name: a due step is never taken
    interval: 1m
    input_series:
      - series: drover_oldest_overdue_wakeup_seconds{kind="Machine"}
        values: 0+60x20
      - series: mapi_mao_collector_up{kind="mapi_machine_items"}
        values: 1x20
    alert_rule_test:
      - { alertname: DroverWakeUpsOverdue, eval_time: 10m, exp_alerts: [] }
      - alertname: DroverWakeUpsOverdue
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The controller has not taken steps that were due 10 minutes ago.
              runbook: docs/reference/alerts.md#droverwakeupsoverdue

  - name: the slowest calls run to their deadlines, again and again
    interval: 1m
    input_series:
      - series: drover_oldest_overdue_wakeup_seconds{kind="Machine"}
        values: 0+60x7 0+60x7
      - series: mapi_mao_collector_up{kind="mapi_machine_items"}
        values: 1x15
    alert_rule_test:
      - { alertname: DroverWakeUpsOverdue, eval_time: 7m, exp_alerts: [] }
      - { alertname: DroverWakeUpsOverdue, eval_time: 15m, exp_alerts: [] }

  - name: steps only seem overdue while the log is out of reach
    interval: 1m
    input_series:
      - series: drover_oldest_overdue_wakeup_seconds{kind="Machine"}
        values: 0+60x20
      - series: mapi_mao_collector_up{kind="mapi_machine_items"}
        values: 0x20
    alert_rule_test:
      - { alertname: DroverWakeUpsOverdue, eval_time: 15m, exp_alerts: [] }

  - name: one rollout stays stalled and another is mended
    interval: 1m
    input_series:
      - series: drover_machineset_rollout_stalled{namespace="fleet", name="stuck"}
        values: 0 1x15
      - series: drover_machineset_rollout_stalled{namespace="fleet", name="mended"}
        values: 1x8 0x7
    alert_rule_test:
      - { alertname: DroverRolloutStalled, eval_time: 10m, exp_alerts: [] }
      - alertname: DroverRolloutStalled
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: fleet, name: stuck }
            exp_annotations:
              summary: MachineSet fleet/stuck has a stalled rollout.
              runbook: docs/reference/alerts.md#droverrolloutstalled

  - name: one take-over waits on and another ends
    interval: 1m
    input_series:
      - series: drover_machineset_awaiting_take_over{namespace="fleet", name="stuck"}
        values: 0 1x35
      - series: drover_machineset_awaiting_take_over{namespace="fleet", name="mended"}
        values: 1x28 0x7
    alert_rule_test:
      - { alertname: DroverTakeOverUnfinished, eval_time: 30m, exp_alerts: [] }
      - alertname: DroverTakeOverUnfinished
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: fleet, name: stuck }
            exp_annotations:
              summary: MachineSet fleet/stuck has been in a take-over for 30 minutes.
              runbook: docs/reference/alerts.md#drovertakeoverunfinished

  - name: the cloud goes on denying one VM, and shows another again
    interval: 1m
    input_series:
      - series: drover_machine_vm_denied{namespace="fleet", name="denied"}
        values: 1x15
      - series: drover_machine_vm_denied{namespace="fleet", name="back"}
        values: 1x8 stale
    alert_rule_test:
      - { alertname: DroverVMDenied, eval_time: 9m, exp_alerts: [] }
      - alertname: DroverVMDenied
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: fleet, name: denied }
            exp_annotations:
              summary: The cloud does not show the VM of Machine fleet/denied, though its Node reports in.
              runbook: docs/reference/alerts.md#drovervmdenied

  - name: one consumer is stuck and another catches up between bursts
    interval: 1m
    input_series:
      - series: drover_consumer_lag_messages{stream="LOG", consumer="machine-controller"}
        values: 0 3x10
      - series: drover_consumer_lag_messages{stream="CALLS", consumer="metrics"}
        values: 0 9000 4000 0 7000 2000 10 0
    alert_rule_test:
      - { alertname: DroverConsumerLagging, eval_time: 5m, exp_alerts: [] }
      - alertname: DroverConsumerLagging
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, stream: LOG, consumer: machine-controller }
            exp_annotations:
              summary: machine-controller has not reached the end of LOG for 5 minutes.
              runbook: docs/reference/alerts.md#droverconsumerlagging

  - name: one service stays down and another restarts
    interval: 1m
    input_series:
      - series: up{job="aws-actuator", instance="aws-actuator:7411"}
        values: 1 0x5
      - series: up{job="metrics", instance="metrics:7421"}
        values: 1 1 0 0 1 1
    alert_rule_test:
      - { alertname: DroverServiceDown, eval_time: 2m, exp_alerts: [] }
      - alertname: DroverServiceDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, job: aws-actuator, instance: "aws-actuator:7411" }
            exp_annotations:
              summary: aws-actuator does not answer at aws-actuator:7411.
              runbook: docs/reference/alerts.md#droverservicedown

  - name: the disk of the log fills up, and room is made
    interval: 1m
    input_series:
      - series: drover_log_disk_free_bytes
        values: 600000000x9 100000000x9 0x9 600000000x9
      - series: drover_log_writable
        values: 1x19 0x9 1x9
    alert_rule_test:
      - { alertname: DroverLogDiskLow, eval_time: 14m, exp_alerts: [] }
      - alertname: DroverLogDiskLow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The disk that holds the log has under 512 MiB free.
              runbook: docs/reference/alerts.md#droverlogdisklow
      - { alertname: DroverLogNotWritable, eval_time: 20m, exp_alerts: [] }
      - alertname: DroverLogNotWritable
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The log takes no writes, as when its disk is full, so the fleet is not looked after.
              runbook: docs/reference/alerts.md#droverlognotwritable
      - { alertname: DroverLogDiskLow, eval_time: 30m, exp_alerts: [] }
      - { alertname: DroverLogNotWritable, eval_time: 30m, exp_alerts: [] }

  - name: a copy is held by two managers, and then Drover begins to act
    interval: 1m
    input_series:
      - series: drover_machine_two_managers{namespace="ns", name="a"}
        values: 1x60
      - series: drover_observe_only
        values: 1x29 0x30
    alert_rule_test:
      - { alertname: DroverTwoManagers, eval_time: 29m, exp_alerts: [] }
      - { alertname: DroverTwoManagers, eval_time: 44m, exp_alerts: [] }
      - alertname: DroverTwoManagers
        eval_time: 46m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: a }
            exp_annotations:
              summary: The cluster's own Machine API also holds the VM of Machine ns/a.
              runbook: docs/reference/alerts.md#drovertwomanagers
