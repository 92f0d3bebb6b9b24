rule_files: [../rules/backups.yml]
evaluation_interval: 1m

# The tests' clock starts at 0.
tests:
  - name: hourly backups stop after the one at 2 h, and resume at 5 h
    interval: 1m
    input_series:
      - series: drover_backup_last_success_timestamp_seconds
        values: 1x59 3600x59 7200x179 18000x10
      - series: drover_backup_interval_seconds
        values: 3600x310
    alert_rule_test:
      - { alertname: DroverBackupOverdue, eval_time: 119m, exp_alerts: [] }
      - { alertname: DroverBackupOverdue, eval_time: 255m, exp_alerts: [] }
      - alertname: DroverBackupOverdue
        eval_time: 256m
        exp_alerts: &overdue
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The log has no recent backup.
              runbook: docs/reference/alerts.md#droverbackupoverdue
      - { alertname: DroverBackupOverdue, eval_time: 301m, exp_alerts: [] }

  - name: Drover starts at 3 h, and there has never been a backup
    interval: 1m
    input_series:
      - series: drover_backup_last_success_timestamp_seconds
        values: _x180 0x20
      - series: drover_backup_interval_seconds
        values: _x180 3600x20
    alert_rule_test:
      - { alertname: DroverBackupOverdue, eval_time: 194m, exp_alerts: [] }
      - { alertname: DroverBackupOverdue, eval_time: 195m, exp_alerts: *overdue }

  - name: a daily backup is not overdue after five hours
    interval: 1m
    input_series:
      - series: drover_backup_last_success_timestamp_seconds
        values: 1x300
      - series: drover_backup_interval_seconds
        values: 86400x300
    alert_rule_test:
      - { alertname: DroverBackupOverdue, eval_time: 300m, exp_alerts: [] }

  - name: no backup is scheduled, as under Helm
    interval: 1m
    input_series:
      - series: drover_log_messages
        values: 100x300
    alert_rule_test:
      - { alertname: DroverBackupOverdue, eval_time: 300m, exp_alerts: [] }
