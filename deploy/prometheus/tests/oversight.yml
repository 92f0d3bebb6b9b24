rule_files: [../rules/oversight.yml]
evaluation_interval: 1m

tests:
  - name: released VMs stay, and an unclaimed one turns up
    interval: 1m
    input_series:
      - series: drover_strays{released="true"}
        values: 3x80
      - series: drover_strays{released="false"}
        values: 0x39 1x40
    alert_rule_test:
      - { alertname: DroverStraysFound, eval_time: 69m, exp_alerts: [] }
      - alertname: DroverStraysFound
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Cloud resources have the cluster's tag and no Machine.
              runbook: docs/reference/alerts.md#droverstraysfound

  - name: a restore is confirmed late
    interval: 1m
    input_series:
      - series: drover_restore_unconfirmed
        values: 1x35 0x5
    alert_rule_test:
      - alertname: DroverRestoreUnconfirmed
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Drover does not manage the fleet, because a restore awaits confirmation.
              runbook: docs/reference/alerts.md#droverrestoreunconfirmed
      - { alertname: DroverRestoreUnconfirmed, eval_time: 37m, exp_alerts: [] }

  - name: two replicas find one gap, and it is confirmed
    interval: 1m
    input_series:
      - series: drover_log_missing_commits{first="14",last="20",instance="a"}
        values: _x2 7x3 stale
      - series: drover_log_missing_commits{first="14",last="20",instance="b"}
        values: _x2 7x3 stale
    alert_rule_test:
      - { alertname: DroverLogDamaged, eval_time: 1m, exp_alerts: [] }
      - alertname: DroverLogDamaged
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, first: "14", last: "20" }
            exp_annotations:
              summary: "Drover does not manage the fleet, because the log is damaged: commits 14 to 20 are missing."
              runbook: docs/reference/alerts.md#droverlogdamaged
      - { alertname: DroverLogDamaged, eval_time: 7m, exp_alerts: [] }
