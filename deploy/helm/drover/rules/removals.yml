# Alerts on removals. docs/reference/alerts.md is the runbook.
# A window is planned, so its holds raise nothing. `for` gives the queue that it leaves time to clear.
groups:
  - name: removals
    rules:
      - alert: DroverRemovalHeld
        expr: max by (reason) (drover_oldest_held_removal_seconds{scheduled="false", reason!="Unhealthy"}) > 6 * 3600
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: "A removal for {{ $labels.reason }} has waited 12 hours for room in a limit."
          runbook: docs/reference/alerts.md#droverremovalheld

      - alert: DroverRepairHeld
        expr: max(drover_oldest_held_removal_seconds{scheduled="false", reason="Unhealthy"}) > 30 * 60
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: An unhealthy Machine has waited an hour for room in a limit.
          runbook: docs/reference/alerts.md#droverrepairheld
