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
              runbook: docs/alerts.md#droverstraysfound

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
              runbook: docs/alerts.md#droverrestoreunconfirmed
      - { alertname: DroverRestoreUnconfirmed, eval_time: 37m, exp_alerts: [] }
