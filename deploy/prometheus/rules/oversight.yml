# Strays and restores. docs/alerts.md is the runbook.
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
          runbook: docs/alerts.md#droverstraysfound

      - alert: DroverRestoreUnconfirmed
        expr: max(drover_restore_unconfirmed) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Drover does not manage the fleet, because a restore awaits confirmation.
          runbook: docs/alerts.md#droverrestoreunconfirmed
