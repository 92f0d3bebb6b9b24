# The demo: Drover on simulated clouds, with its own cluster. Add docker-compose.real.yml for a real one. See docs/reference/compose.md.
name: drover-demo

x-container: &container
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

# Credentials have mode 0600, so all that read them run as the user who made them.
x-user: &user "${DROVER_UID:-1000}:${DROVER_UID:-1000}"

x-probe: &probe
  interval: 5s
  # The probe starts Node.js, which takes seconds on a busy host.
  timeout: 30s
  retries: 3
  # A long log takes a while to replay.
  start_period: 5m

x-drover: &drover
  <<: *container
  # Only init builds it.
  image: ${COMPOSE_PROJECT_NAME}:local
  pull_policy: never
  user: *user
  init: true

x-service: &service
  <<: *drover
  volumes: ["data:/var/lib/drover:ro"]
  healthcheck:
    <<: *probe
    test: [CMD, node, dist/cli/container/health.js]

# Their images have no shell, nor any other program for a health check.
x-control-plane: &control-plane
  <<: *container
  user: *user
  # Docker hands its client's proxy settings to every container.
  environment: { NO_PROXY: "*" }
  volumes: ["cluster:/var/lib/cluster:ro"]

# A variable with no value is handed on from the shell or .env.
x-settings: &settings
  DROVER_NATS_URL: nats://nats:4222
  DROVER_NATS_STORE_DIR: /var/lib/drover/nats
  DROVER_LOG_LEVEL:
  DROVER_OBSERVE_ONLY:

# The schedule writes them, and the metrics service and the doctor report their age.
x-backup-settings: &backup-settings
  DROVER_BACKUP_DIR: /var/lib/backups
  DROVER_BACKUP_EVERY:

x-console-url: &console-url "${DROVER_CONSOLE_URL:-http://127.0.0.1:${DROVER_CONSOLE_PORT:-7453}}"

services:
  init:
    <<: *drover
    build:
      context: .
      dockerfile: deploy/Dockerfile
    pull_policy: build
    command:
      - node
      - dist/cli/container/main.js
      - init
      - --demo
      - --cluster-port=${DROVER_CLUSTER_PORT:-7443}
      - --api-port=${DROVER_API_PORT:-7452}
      - --console-port=${DROVER_CONSOLE_PORT:-7453}
    restart: "no"
    volumes:
      - data:/var/lib/drover
      - grafana-password:/run/grafana
      - cluster:/var/lib/cluster

  nats:
    <<: *container
    image: nats:2.10.29-alpine
    user: *user
    # Restarts a server that a full disk has left stuck, once there is room.
    entrypoint: [sh, /etc/nats/run.sh, /var/lib/drover/nats, "http://127.0.0.1:8222/healthz", nats-server]
    command: [--config, /etc/nats/server.conf]
    # As the container's first process, it could not be killed from inside.
    init: true
    # SIGTERM stops it just as cleanly, but with exit code 1.
    stop_signal: SIGINT
    volumes:
      - ./deploy/nats:/etc/nats:ro
      - data:/var/lib/drover
    depends_on:
      init: { condition: service_completed_successfully }
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8222/healthz"]

  machine-controller:
    <<: *service
    command: [node, dist/services/machine-controller/main.js]
    environment:
      <<: [*settings, *backup-settings]
      DROVER_NATS_CONFIG_FILE: /etc/nats/server.conf
      DROVER_GRPC_LISTEN: 0.0.0.0:7400
      DROVER_HTTP_LISTEN: 0.0.0.0:7401
      DROVER_AWS_ACTUATOR: aws-actuator:7410
      DROVER_AZURE_ACTUATOR: azure-actuator:7430
      # For the CLI, which runs in this container.
      DROVER_CONTROLLER: 127.0.0.1:7400
      DROVER_CONSOLE_URL: *console-url
      DROVER_PENDING_REQUEUE:
      DROVER_RESYNC:
      DROVER_MISSING_TIMEOUT:
      DROVER_PRICE_REFRESH:
      DROVER_RETRY_MIN:
      DROVER_RETRY_MAX:
      DROVER_KUBECONFIG: /var/lib/drover/demo-kubeconfig
      DROVER_CLUSTER_TIMEOUT:
      DROVER_VOLUME_DETACH_TIMEOUT:
      DROVER_APPROVE_CERTIFICATES:
      DROVER_HISTORY_RETENTION:
      DROVER_COMPACT_EVERY:
    volumes: ["data:/var/lib/drover:ro", "backups:/var/lib/backups:ro", "./deploy/nats:/etc/nats:ro"]
    # Last up and first down, so that no call of its own finds an actuator away.
    depends_on:
      nats: { condition: service_healthy }
      aws-actuator: { condition: service_healthy }
      azure-actuator: { condition: service_healthy }

  aws-actuator:
    <<: *service
    command: [node, dist/services/aws-actuator/main.js]
    environment:
      <<: *settings
      DROVER_GRPC_LISTEN: 0.0.0.0:7410
      DROVER_HTTP_LISTEN: 0.0.0.0:7411
      DROVER_CLOUD_CALL_TIMEOUT:
      DROVER_AWS_RATE_SCALE:
      DROVER_AWS_ACCOUNTS:
      DROVER_CLUSTER_TIMEOUT:
      DROVER_SECRETS_DIR: /var/lib/drover/secrets
      DROVER_KUBECONFIG: /var/lib/drover/demo-kubeconfig
      AWS_ENDPOINT_URL: http://cloud-simulator:7490
      AWS_ENDPOINT_URL_PRICING: http://cloud-simulator:7490
      AWS_SHARED_CREDENTIALS_FILE: /var/lib/drover/demo-aws-credentials
      AWS_EC2_METADATA_DISABLED: "true"
      NO_PROXY: "*"
    depends_on:
      nats: { condition: service_healthy }
      cloud-simulator: { condition: service_healthy }

  azure-actuator:
    <<: *service
    command: [node, dist/services/azure-actuator/main.js]
    environment:
      <<: *settings
      DROVER_GRPC_LISTEN: 0.0.0.0:7430
      DROVER_HTTP_LISTEN: 0.0.0.0:7431
      DROVER_CLOUD_CALL_TIMEOUT:
      DROVER_AZURE_RATE_SCALE:
      DROVER_AZURE_SUBSCRIPTIONS:
      DROVER_CLUSTER_TIMEOUT:
      DROVER_SECRETS_DIR: /var/lib/drover/secrets
      DROVER_KUBECONFIG: /var/lib/drover/demo-kubeconfig
      DROVER_AZURE_ARM_ENDPOINT: https://cloud-simulator:7491
      DROVER_AZURE_PRICES_ENDPOINT: https://cloud-simulator:7491
      AZURE_AUTHORITY_HOST: https://cloud-simulator:7491
      NO_PROXY: "*"
      # The simulator writes it before it turns healthy.
      NODE_EXTRA_CA_CERTS: /var/lib/simulator/tls/ca.pem
    volumes: ["data:/var/lib/drover:ro", "simulator:/var/lib/simulator:ro"]
    depends_on:
      nats: { condition: service_healthy }
      cloud-simulator: { condition: service_healthy }

  metrics:
    <<: *service
    command: [node, dist/services/metrics/main.js]
    environment:
      <<: [*settings, *backup-settings]
      DROVER_GRPC_LISTEN: 0.0.0.0:7420
      DROVER_HTTP_LISTEN: 0.0.0.0:7421
      DROVER_METRICS_RETENTION:
    volumes: ["data:/var/lib/drover:ro", "backups:/var/lib/backups:ro"]
    depends_on:
      nats: { condition: service_healthy }

  autoscaler:
    <<: *service
    command: [node, dist/services/autoscaler/main.js]
    environment:
      <<: *settings
      DROVER_GRPC_LISTEN: 0.0.0.0:7440
      DROVER_HTTP_LISTEN: 0.0.0.0:7441
      DROVER_CONTROLLER: machine-controller:7400
      DROVER_KUBECONFIG: /var/lib/drover/demo-kubeconfig
      DROVER_CLUSTER_TIMEOUT:
      DROVER_SCALE_UP_SETTLE:
      DROVER_SCALE_UP_BACKOFF:
      DROVER_SCALE_DOWN_GRACE:
      DROVER_SCHEDULER_PATIENCE:
      DROVER_SCAN_INTERVAL:
    depends_on:
      machine-controller: { condition: service_healthy }

  api:
    <<: *service
    command: [node, dist/services/api/main.js]
    networks: [inside, outside]
    ports: ["127.0.0.1:${DROVER_API_PORT:-7452}:7452", "127.0.0.1:${DROVER_CONSOLE_PORT:-7453}:7453"]
    environment:
      <<: *settings
      DROVER_GRPC_LISTEN: 0.0.0.0:7450
      DROVER_HTTP_LISTEN: 0.0.0.0:7451
      DROVER_API_LISTEN: 0.0.0.0:7452
      DROVER_CONSOLE_LISTEN: 0.0.0.0:7453
      DROVER_CONSOLE_URL: *console-url
      DROVER_CONTROLLER: machine-controller:7400
      DROVER_KUBECONFIG: /var/lib/drover/demo-kubeconfig
      DROVER_CLUSTER_TIMEOUT:
      DROVER_API_AGGREGATED:
      DROVER_API_ALLOW_NAMESPACE_DELETION:
    depends_on:
      machine-controller: { condition: service_healthy }

  backups:
    <<: *service
    command: [node, dist/cli/backups/main.js]
    environment:
      <<: [*settings, *backup-settings]
      DROVER_HTTP_LISTEN: 0.0.0.0:7461
      DROVER_BACKUP_KEEP_DAYS:
    volumes: ["data:/var/lib/drover:ro", "backups:/var/lib/backups"]
    depends_on:
      machine-controller: { condition: service_healthy }

  # Runs only on request. See docs/reference/backup.md.
  restore:
    <<: *drover
    profiles: [restore]
    entrypoint: [drover, restore]
    restart: "no"
    environment: { DROVER_NATS_URL: "nats://nats:4222" }
    volumes: ["data:/var/lib/drover"]

  prometheus:
    <<: *container
    image: prom/prometheus:v3.5.0
    networks: [inside, outside]
    ports: ["127.0.0.1:${DROVER_PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    # "up --wait" takes the end of a one-off container for a failure, unless a service waits for it.
    depends_on:
      examples: { condition: service_completed_successfully }
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *container
    image: grafana/grafana:12.2.1
    user: *user
    networks: [inside, outside]
    ports: ["127.0.0.1:${DROVER_GRAFANA_PORT:-3000}:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/grafana/credentials/admin-password
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    tmpfs: ["/tmp:mode=1777"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - grafana-password:/run/grafana:ro
    depends_on:
      init: { condition: service_completed_successfully }
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]

  # The rest are the demo's own. docker-compose.real.yml removes each, and whatever refers to it.

  cloud-simulator:
    <<: *service
    command: [node, dist/services/cloud-simulator/main.js]
    networks: [inside, outside]
    ports: ["127.0.0.1:${DROVER_SIMULATOR_PORT:-7490}:7490"]
    environment:
      DROVER_HTTP_LISTEN: 0.0.0.0:7490
      DROVER_AZURE_LISTEN: 0.0.0.0:7491
      DROVER_SIMULATOR_STATE_FILE: /var/lib/simulator/state.json
      DROVER_SIMULATOR_KUBECONFIG: /var/lib/cluster/credentials/admin.kubeconfig
      DROVER_SIMULATOR_TLS_DIR: /var/lib/simulator/tls
      DROVER_SIMULATOR_CONFIG:
      DROVER_LOG_LEVEL:
    volumes: ["simulator:/var/lib/simulator", "cluster:/var/lib/cluster:ro"]
    depends_on:
      cluster-ready: { condition: service_completed_successfully }

  etcd:
    <<: *control-plane
    image: registry.k8s.io/etcd:3.6.5-0
    entrypoint: [etcd]
    command:
      - --data-dir=/var/lib/cluster/etcd
      - --listen-client-urls=https://0.0.0.0:2379
      - --advertise-client-urls=https://etcd:2379
      - --listen-peer-urls=https://127.0.0.1:2380
      - --initial-advertise-peer-urls=https://127.0.0.1:2380
      - --initial-cluster=default=https://127.0.0.1:2380
      - --cert-file=/var/lib/cluster/credentials/etcd.crt
      - --key-file=/var/lib/cluster/credentials/etcd.key
      - --trusted-ca-file=/var/lib/cluster/credentials/etcd-ca.crt
      - --client-cert-auth=true
      - --peer-cert-file=/var/lib/cluster/credentials/etcd.crt
      - --peer-key-file=/var/lib/cluster/credentials/etcd.key
      - --peer-trusted-ca-file=/var/lib/cluster/credentials/etcd-ca.crt
      - --peer-client-cert-auth=true
    networks: [etcd]
    volumes: ["cluster:/var/lib/cluster"]
    depends_on:
      init: { condition: service_completed_successfully }

  kube-apiserver:
    <<: *control-plane
    image: registry.k8s.io/kube-apiserver:v1.34.3
    entrypoint: [kube-apiserver]
    command:
      - --etcd-servers=https://etcd:2379
      - --advertise-address=127.0.0.1
      - --shutdown-watch-termination-grace-period=2s
      - --etcd-cafile=/var/lib/cluster/credentials/etcd-ca.crt
      - --etcd-certfile=/var/lib/cluster/credentials/etcd-client.crt
      - --etcd-keyfile=/var/lib/cluster/credentials/etcd-client.key
      - --tls-cert-file=/var/lib/cluster/credentials/kube-apiserver.crt
      - --tls-private-key-file=/var/lib/cluster/credentials/kube-apiserver.key
      - --client-ca-file=/var/lib/cluster/credentials/ca.crt
      - --proxy-client-cert-file=/var/lib/cluster/credentials/front-proxy.crt
      - --proxy-client-key-file=/var/lib/cluster/credentials/front-proxy.key
      - --requestheader-client-ca-file=/var/lib/cluster/credentials/front-proxy-ca.crt
      - --requestheader-allowed-names=front-proxy
      - --requestheader-username-headers=X-Remote-User
      - --requestheader-group-headers=X-Remote-Group
      - --requestheader-extra-headers-prefix=X-Remote-Extra-
      - --service-account-key-file=/var/lib/cluster/credentials/service-accounts.key
      - --service-account-signing-key-file=/var/lib/cluster/credentials/service-accounts.key
      - --service-account-issuer=https://kubernetes.default.svc
      - --service-cluster-ip-range=172.30.0.0/16
      - --authorization-mode=Node,RBAC
      - --enable-bootstrap-token-auth=true
      - --allow-privileged=true
      - --endpoint-reconciler-type=none
      - --enable-priority-and-fairness=false
      - --kubelet-preferred-address-types=Simulated
      - --profiling=false
    # The image marks the program with this capability, and Linux will not run it where that is dropped.
    cap_add: [NET_BIND_SERVICE]
    networks: [inside, outside, etcd]
    ports: ["127.0.0.1:${DROVER_CLUSTER_PORT:-7443}:6443"]
    depends_on: [etcd]

  cluster-ready:
    <<: *drover
    command: [node, dist/cli/container/main.js, cluster-ready]
    restart: "no"
    volumes: ["cluster:/var/lib/cluster:ro"]
    depends_on: [kube-apiserver]

  kube-controller-manager:
    <<: *control-plane
    image: registry.k8s.io/kube-controller-manager:v1.34.3
    entrypoint: [kube-controller-manager]
    command:
      - --kubeconfig=/var/lib/cluster/credentials/kube-controller-manager.kubeconfig
      - --leader-elect=false
      - --secure-port=0
      - --kube-api-qps=200
      - --kube-api-burst=400
      - --controllers=certificatesigningrequest-signing-controller,clusterrole-aggregation-controller,daemonset-controller,deployment-controller,disruption-controller,garbage-collector-controller,job-controller,namespace-controller,node-lifecycle-controller,pod-garbage-collector-controller,replicaset-controller,serviceaccount-controller,statefulset-controller,taint-eviction-controller
      - --cluster-signing-cert-file=/var/lib/cluster/credentials/ca.crt
      - --cluster-signing-key-file=/var/lib/cluster/credentials/ca.key
      - --node-monitor-grace-period=50000ms
      - --node-monitor-period=5000ms
    depends_on:
      cluster-ready: { condition: service_completed_successfully }

  kube-scheduler:
    <<: *control-plane
    image: registry.k8s.io/kube-scheduler:v1.34.3
    entrypoint: [kube-scheduler]
    command:
      - --kubeconfig=/var/lib/cluster/credentials/kube-scheduler.kubeconfig
      - --leader-elect=false
      - --secure-port=0
      - --kube-api-qps=200
      - --kube-api-burst=400
    depends_on:
      cluster-ready: { condition: service_completed_successfully }

  examples:
    <<: *drover
    command: [node, dist/cli/container/main.js, examples, "machine-controller:7400"]
    restart: "no"
    volumes: ["data:/var/lib/drover"]
    depends_on:
      machine-controller: { condition: service_healthy }

networks:
  # Has no route out, so that no manifest can lead the demo to a real cloud.
  inside:
    internal: true
  # Docker publishes ports only from a network that has one.
  outside:
  etcd:
    internal: true

volumes:
  # The data folder: the event log and the generated credentials.
  data:
  # The demo's only. A real fleet's are in a folder of the host.
  backups:
  prometheus:
  grafana:
  grafana-password:
  simulator:
  # The demo cluster's credentials, and etcd's data.
  cluster:
