rule_files: [../rules/autoscaler.yml]
evaluation_interval: 1m

tests:
  - name: ClusterAutoscalerUnschedulablePods waits, fires and clears
    interval: 1m
    input_series:
      - series: cluster_autoscaler_unschedulable_pods_count{type="unschedulable"}
        values: 0 2x30 0
    alert_rule_test:
      - { alertname: ClusterAutoscalerUnschedulablePods, eval_time: 20m, exp_alerts: [] }
      - alertname: ClusterAutoscalerUnschedulablePods
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations:
              summary: Pods have been unschedulable for 20 minutes.
              runbook: docs/reference/alerts.md#clusterautoscalerunschedulablepods
      - { alertname: ClusterAutoscalerUnschedulablePods, eval_time: 33m, exp_alerts: [] }

  - name: ClusterAutoscalerNotSafeToScale waits, fires and clears
    interval: 1m
    input_series:
      - series: cluster_autoscaler_cluster_safe_to_autoscale
        values: 1 0x30 1
    alert_rule_test:
      - { alertname: ClusterAutoscalerNotSafeToScale, eval_time: 15m, exp_alerts: [] }
      - alertname: ClusterAutoscalerNotSafeToScale
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The autoscaler has stopped, because the cluster is unhealthy or out of its view.
              runbook: docs/reference/alerts.md#clusterautoscalernotsafetoscale
      - { alertname: ClusterAutoscalerNotSafeToScale, eval_time: 33m, exp_alerts: [] }

  - name: ClusterAutoscalerUnableToScaleCPULimitReached waits, fires and clears
    interval: 1m
    input_series:
      - series: cluster_autoscaler_skipped_scale_events_count{direction="up", reason="CpuResourceLimit"}
        values: 0+6x30 180x30
    alert_rule_test:
      - { alertname: ClusterAutoscalerUnableToScaleCPULimitReached, eval_time: 15m, exp_alerts: [] }
      - alertname: ClusterAutoscalerUnableToScaleCPULimitReached
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations:
              summary: Pending pods would need more cores than the ClusterAutoscaler allows.
              runbook: docs/reference/alerts.md#clusterautoscalerunabletoscalecpulimitreached
      - { alertname: ClusterAutoscalerUnableToScaleCPULimitReached, eval_time: 55m, exp_alerts: [] }

  - name: ClusterAutoscalerUnableToScaleMemoryLimitReached waits, fires and clears
    interval: 1m
    input_series:
      - series: cluster_autoscaler_skipped_scale_events_count{direction="up", reason="MemoryResourceLimit"}
        values: 0+6x30 180x30
    alert_rule_test:
      - { alertname: ClusterAutoscalerUnableToScaleMemoryLimitReached, eval_time: 15m, exp_alerts: [] }
      - alertname: ClusterAutoscalerUnableToScaleMemoryLimitReached
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations:
              summary: Pending pods would need more memory than the ClusterAutoscaler allows.
              runbook: docs/reference/alerts.md#clusterautoscalerunabletoscalememorylimitreached
      - { alertname: ClusterAutoscalerUnableToScaleMemoryLimitReached, eval_time: 55m, exp_alerts: [] }

  - name: DroverSetDoesNotLink waits, fires and clears
    interval: 1m
    input_series:
      - series: drover_autoscaler_set_unlinked{node_group="MachineSet/ns/a"}
        values: 0 1x30 0
    alert_rule_test:
      - { alertname: DroverSetDoesNotLink, eval_time: 5m, exp_alerts: [] }
      - alertname: DroverSetDoesNotLink
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: No Machine of an autoscaled set has a Node, while some Nodes belong to no Machine.
              runbook: docs/reference/alerts.md#droversetdoesnotlink
      - { alertname: DroverSetDoesNotLink, eval_time: 33m, exp_alerts: [] }
