# Strays and restores. docs/reference/alerts.md is the runbook.
groups:
  - name: drover-oversight
    rules:
      - alert: DroverStraysFound
        expr: max(drover_strays{released="false"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Cloud resources have the cluster's tag and no Machine.
          runbook: docs/reference/alerts.md#droverstraysfound

      - alert: DroverRestoreUnconfirmed
        expr: max(drover_restore_unconfirmed) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Drover does not manage the fleet, because a restore awaits confirmation.
          runbook: docs/reference/alerts.md#droverrestoreunconfirmed

      - alert: DroverLogDamaged
        expr: max by (first, last) (drover_log_missing_commits) > 0
        for: 0m
        labels:
          severity: critical
        annotations:
          summary: "Drover does not manage the fleet, because the log is damaged: commits {{ $labels.first }} to {{ $labels.last }} are missing."
          runbook: docs/reference/alerts.md#droverlogdamaged
