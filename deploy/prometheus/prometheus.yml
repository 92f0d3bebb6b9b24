global:
  # Grafana's data source states the same interval.
  scrape_interval: 5s
  scrape_timeout: 4s
  evaluation_interval: 5s

rule_files:
  - rules/*.yml

scrape_configs:
  - job_name: machine-controller
    static_configs:
      - targets: [machine-controller:7401]

  - job_name: aws-actuator
    static_configs:
      - targets: [aws-actuator:7411]

  - job_name: azure-actuator
    static_configs:
      - targets: [azure-actuator:7431]

  - job_name: metrics
    static_configs:
      - targets: [metrics:7421]

  - job_name: autoscaler
    static_configs:
      - targets: [autoscaler:7441]
        # OpenShift's alerts and dashboards select by it.
        labels: { service: cluster-autoscaler-default }

  - job_name: api
    static_configs:
      - targets: [api:7451]

  - job_name: backups
    static_configs:
      - targets: [backups:7461]

  # Found by DNS, so that a stack without the simulator has no such target. The final dot keeps
  # the host's search domains out of the look-up.
  - job_name: cloud-simulator
    dns_sd_configs:
      - names: [cloud-simulator.]
        type: A
        port: 7490
        refresh_interval: 10s
    relabel_configs:
      # The container's address changes when it is made again.
      - target_label: instance
        replacement: cloud-simulator:7490
