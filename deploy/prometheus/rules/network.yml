# Alerts on Networks. docs/reference/alerts.md is the runbook.
groups:
  - name: network
    rules:
      - alert: DroverNetworkFailed
        expr: max by (namespace, name) (drover_network_phase{phase="Failed"}) == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Network {{ $labels.name }} has failed, and is not tried again."
          runbook: docs/reference/alerts.md#drovernetworkfailed

      - alert: DroverNetworkStuck
        expr: max by (namespace, name, phase) (drover_network_phase{phase=~"Provisioning|Deleting"}) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "Network {{ $labels.name }} has been {{ $labels.phase }} for 30 minutes."
          runbook: docs/reference/alerts.md#drovernetworkstuck
