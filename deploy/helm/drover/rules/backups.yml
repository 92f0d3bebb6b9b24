# docs/reference/alerts.md is the runbook.
groups:
  - name: drover-backups
    rules:
      # The time is 0 while there has never been a backup. Where none is scheduled, neither series exists.
      - alert: DroverBackupOverdue
        expr: time() - max(drover_backup_last_success_timestamp_seconds) > 2 * max(drover_backup_interval_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The log has no recent backup.
          runbook: docs/reference/alerts.md#droverbackupoverdue
