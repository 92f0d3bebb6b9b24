rule_files:
  - ../rules/removals.yml

tests:
  - name: a rollout and a repair find no room
    interval: 1m
    input_series:
      - series: drover_oldest_held_removal_seconds{reason="Rollout", scheduled="false"}
        values: 0+60x750 0
      - series: drover_oldest_held_removal_seconds{reason="Unhealthy", scheduled="false"}
        values: 0+60x750 0
    alert_rule_test:
      - { alertname: DroverRepairHeld, eval_time: 59m, exp_alerts: [] }
      - alertname: DroverRepairHeld
        eval_time: 62m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: An unhealthy Machine has waited an hour for room in a limit.
              runbook: docs/reference/alerts.md#droverrepairheld
      - { alertname: DroverRemovalHeld, eval_time: 719m, exp_alerts: [] }
      - alertname: DroverRemovalHeld
        eval_time: 722m
        exp_alerts:
          - exp_labels: { severity: warning, reason: Rollout }
            exp_annotations:
              summary: A removal for Rollout has waited 12 hours for room in a limit.
              runbook: docs/reference/alerts.md#droverremovalheld
      - { alertname: DroverRemovalHeld, eval_time: 751m, exp_alerts: [] }
      - { alertname: DroverRepairHeld, eval_time: 751m, exp_alerts: [] }

  - name: a weekend's freeze ends, and its queue clears
    interval: 5m
    input_series:
      - series: drover_oldest_held_removal_seconds{reason="Expiry", scheduled="true"}
        values: 0+300x575 0x60
      - series: drover_oldest_held_removal_seconds{reason="Expiry", scheduled="false"}
        values: 0x575 172800+300x48 0x11
      - series: drover_oldest_held_removal_seconds{reason="Unhealthy", scheduled="true"}
        values: 0+300x575 0x60
      - series: drover_oldest_held_removal_seconds{reason="Unhealthy", scheduled="false"}
        values: 0x575 172800+300x4 0x55
    alert_rule_test:
      - { alertname: DroverRemovalHeld, eval_time: 47h, exp_alerts: [] }
      - { alertname: DroverRepairHeld, eval_time: 47h, exp_alerts: [] }
      - { alertname: DroverRepairHeld, eval_time: 48h20m, exp_alerts: [] }
      - { alertname: DroverRemovalHeld, eval_time: 52h, exp_alerts: [] }
