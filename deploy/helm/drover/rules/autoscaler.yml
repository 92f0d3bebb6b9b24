# The cluster autoscaler's alerts, under OpenShift's names, and one of Drover's. docs/reference/alerts.md is the runbook.
groups:
  - name: autoscaler
    rules:
      - alert: ClusterAutoscalerUnschedulablePods
        expr: max(cluster_autoscaler_unschedulable_pods_count{type="unschedulable"}) > 0
        for: 20m
        labels:
          severity: info
        annotations:
          summary: Pods have been unschedulable for 20 minutes.
          runbook: docs/reference/alerts.md#clusterautoscalerunschedulablepods

      - alert: ClusterAutoscalerNotSafeToScale
        expr: min(cluster_autoscaler_cluster_safe_to_autoscale) != 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The autoscaler has stopped, because the cluster is unhealthy or out of its view.
          runbook: docs/reference/alerts.md#clusterautoscalernotsafetoscale

      - alert: ClusterAutoscalerUnableToScaleCPULimitReached
        expr: max(increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="CpuResourceLimit"}[15m])) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: Pending pods would need more cores than the ClusterAutoscaler allows.
          runbook: docs/reference/alerts.md#clusterautoscalerunabletoscalecpulimitreached

      - alert: ClusterAutoscalerUnableToScaleMemoryLimitReached
        expr: max(increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="MemoryResourceLimit"}[15m])) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: Pending pods would need more memory than the ClusterAutoscaler allows.
          runbook: docs/reference/alerts.md#clusterautoscalerunabletoscalememorylimitreached

      - alert: DroverSetDoesNotLink
        expr: max(drover_autoscaler_set_unlinked) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No Machine of an autoscaled set has a Node, while some Nodes belong to no Machine.
          runbook: docs/reference/alerts.md#droversetdoesnotlink
