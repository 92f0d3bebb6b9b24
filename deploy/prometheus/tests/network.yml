rule_files:
  - ../rules/network.yml

tests:
  - name: a Network fails and is retried
    interval: 1m
    input_series:
      - series: drover_network_phase{namespace="ns", name="shop", phase="Failed"}
        values: 0 0 1 1 1 0
    alert_rule_test:
      - { alertname: DroverNetworkFailed, eval_time: 1m, exp_alerts: [] }
      - alertname: DroverNetworkFailed
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: shop }
            exp_annotations:
              summary: Network shop has failed, and is not tried again.
              runbook: docs/reference/alerts.md#drovernetworkfailed
      - { alertname: DroverNetworkFailed, eval_time: 5m, exp_alerts: [] }

  - name: one Network turns ready and another is never deleted
    interval: 1m
    input_series:
      - series: drover_network_phase{namespace="ns", name="shop", phase="Provisioning"}
        values: 1x5 0x40
      - series: drover_network_phase{namespace="ns", name="shop", phase="Ready"}
        values: 0x5 1x40
      - series: drover_network_phase{namespace="ns", name="old", phase="Deleting"}
        values: 1x45
    alert_rule_test:
      - { alertname: DroverNetworkStuck, eval_time: 29m, exp_alerts: [] }
      - alertname: DroverNetworkStuck
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ns, name: old, phase: Deleting }
            exp_annotations:
              summary: Network old has been Deleting for 30 minutes.
              runbook: docs/reference/alerts.md#drovernetworkstuck
