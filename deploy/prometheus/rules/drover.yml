# Drover's own alerts. docs/reference/alerts.md is the runbook.
#
# A series that first appears at 1 has no increase(), so these read only counters that start at 0.
groups:
  - name: drover
    rules:
      # A bad AMI fails once and for good, so one failure is enough, unless a retry has mended it.
      - alert: DroverCreatesFailing
        expr: |
          max(increase(drover_instance_failures_total{operation="create"}[30m])) > 0
          and (max(drover_blocked_objects{kind=~"Machine|Launch"}) > 0 or max(drover_machines{phase="Failed"}) > 0)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Cloud calls to create instances have failed, and Machines are held back or Failed.
          runbook: docs/reference/alerts.md#drovercreatesfailing

      # A missing or malformed secret makes no cloud call, so only the gauge shows it.
      - alert: DroverBadCredentials
        expr: |
          max(drover_blocked_objects{class="auth"}) > 0
          or max(increase(drover_cloud_call_failures_total{class="auth"}[5m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Cloud credentials are missing, refused or short of a permission.
          runbook: docs/reference/alerts.md#droverbadcredentials

      - alert: DroverSustainedThrottling
        expr: max by (provider) (increase(drover_cloud_call_failures_total{class="throttled"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.provider }} keeps throttling Drover's calls."
          runbook: docs/reference/alerts.md#droversustainedthrottling

      - alert: DroverRolloutStalled
        expr: max by (namespace, name) (drover_machineset_rollout_stalled) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "MachineSet {{ $labels.namespace }}/{{ $labels.name }} has a stalled rollout."
          runbook: docs/reference/alerts.md#droverrolloutstalled

      - alert: DroverTakeOverUnfinished
        expr: max by (namespace, name) (drover_machineset_awaiting_take_over) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "MachineSet {{ $labels.namespace }}/{{ $labels.name }} has been in a take-over for 30 minutes."
          runbook: docs/reference/alerts.md#drovertakeoverunfinished

      # An observe-only Drover is meant to hold copies.
      - alert: DroverTwoManagers
        expr: max by (namespace, name) (drover_machine_two_managers) == 1 unless on () max(drover_observe_only) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The cluster's own Machine API also holds the VM of Machine {{ $labels.namespace }}/{{ $labels.name }}."
          runbook: docs/reference/alerts.md#drovertwomanagers

      - alert: DroverVMDenied
        expr: max by (namespace, name) (drover_machine_vm_denied) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The cloud does not show the VM of Machine {{ $labels.namespace }}/{{ $labels.name }}, though its Node reports in."
          runbook: docs/reference/alerts.md#drovervmdenied

      # A step stays overdue while its calls are in flight, and their deadlines add up to 7 minutes.
      - alert: DroverWakeUpsOverdue
        expr: max(drover_oldest_overdue_wakeup_seconds) > 300 unless min(mapi_mao_collector_up) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The controller has not taken steps that were due 10 minutes ago.
          runbook: docs/reference/alerts.md#droverwakeupsoverdue

      # A healthy consumer is at the end of its stream in most scrapes, however busy the stream is.
      - alert: DroverConsumerLagging
        expr: max by (stream, consumer) (drover_consumer_lag_messages) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumer }} has not reached the end of {{ $labels.stream }} for 5 minutes."
          runbook: docs/reference/alerts.md#droverconsumerlagging

      - alert: DroverLogDiskLow
        expr: min(drover_log_disk_free_bytes) < 512 * 1024 * 1024
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The disk that holds the log has under 512 MiB free.
          runbook: docs/reference/alerts.md#droverlogdisklow

      - alert: DroverLogNotWritable
        expr: min(drover_log_writable) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The log takes no writes, as when its disk is full, so the fleet is not looked after.
          runbook: docs/reference/alerts.md#droverlognotwritable

      - alert: DroverServiceDown
        expr: up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }} does not answer at {{ $labels.instance }}."
          runbook: docs/reference/alerts.md#droverservicedown
