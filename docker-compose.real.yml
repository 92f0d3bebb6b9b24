# Points the stack at real clouds and a real cluster:
#   docker compose -f docker-compose.yml -f docker-compose.real.yml up
# See docs/reference/compose.md.

# A project of its own has volumes of its own, so the demo's Machines never meet a real cloud.
name: drover

# For every actuator.
x-secrets: &secrets
  type: bind
  source: ${DROVER_SECRETS_DIR:?set it to your folder of secrets}
  target: /run/drover/secrets
  read_only: true
  bind: { create_host_path: false }

x-proxy: &proxy
  HTTPS_PROXY: ${HTTPS_PROXY:-${https_proxy:-}}
  HTTP_PROXY: ${HTTP_PROXY:-${http_proxy:-}}
  NO_PROXY: ${NO_PROXY:-${no_proxy:-}}

# For every service that talks to the cluster. Without a kubeconfig, the mount is only a placeholder.
x-kubeconfig: &kubeconfig
  type: bind
  source: ${DROVER_KUBECONFIG:-/dev/null}
  target: /run/drover/kubeconfig
  read_only: true
  bind: { create_host_path: false }

x-kubeconfig-path: &kubeconfig-path ${DROVER_KUBECONFIG:+/run/drover/kubeconfig}

# On the host, where "down --volumes" does not reach.
x-backups: &backups
  type: bind
  source: ${DROVER_BACKUP_DIR:-./backups}
  target: /var/lib/backups
  bind: { create_host_path: true }

services:
  init:
    command:
      - node
      - dist/cli/container/main.js
      - init
      - --api-port=${DROVER_API_PORT:-7452}
      - --console-port=${DROVER_CONSOLE_PORT:-7453}
    volumes: !override ["data:/var/lib/drover", "grafana-password:/run/grafana"]
    # Has no default here, since it cannot change once the volumes exist.
    user: "${DROVER_UID:?set it to the owner of your secrets, as id -u prints it}:${DROVER_UID}"

  machine-controller:
    networks: [inside, outside]
    environment:
      DROVER_KUBECONFIG: *kubeconfig-path
    volumes: [*kubeconfig, { <<: *backups, read_only: true }]

  autoscaler:
    networks: [inside, outside]
    environment:
      DROVER_KUBECONFIG: *kubeconfig-path
    volumes: [*kubeconfig]

  api:
    environment:
      DROVER_KUBECONFIG: *kubeconfig-path
    volumes: [*kubeconfig]

  aws-actuator:
    networks: [inside, outside]
    environment:
      <<: *proxy
      DROVER_SECRETS_DIR: /run/drover/secrets
      DROVER_KUBECONFIG: *kubeconfig-path
      AWS_ENDPOINT_URL: !reset null
      AWS_ENDPOINT_URL_PRICING: !reset null
      AWS_SHARED_CREDENTIALS_FILE: !reset null
      AWS_EC2_METADATA_DISABLED: !reset null
    volumes: [*secrets, *kubeconfig]
    depends_on:
      cloud-simulator: !reset null

  azure-actuator:
    networks: [inside, outside]
    environment:
      <<: *proxy
      DROVER_SECRETS_DIR: /run/drover/secrets
      DROVER_KUBECONFIG: *kubeconfig-path
      DROVER_AZURE_ARM_ENDPOINT: !reset null
      DROVER_AZURE_PRICES_ENDPOINT: !reset null
      AZURE_AUTHORITY_HOST: !reset null
      NODE_EXTRA_CA_CERTS: !reset null
    volumes: !override ["data:/var/lib/drover:ro", *secrets, *kubeconfig]
    depends_on:
      cloud-simulator: !reset null

  # Docker makes a missing folder for root, and only root can give it away.
  backup-folder:
    image: ${COMPOSE_PROJECT_NAME}:local
    pull_policy: never
    command: [node, dist/cli/container/main.js, backup-folder, "${DROVER_UID}"]
    user: "0:0"
    read_only: true
    cap_drop: [ALL]
    cap_add: [CHOWN]
    security_opt: ["no-new-privileges:true"]
    network_mode: none
    volumes: [*backups]
    depends_on:
      init: { condition: service_completed_successfully }

  backups:
    volumes: [*backups]
    depends_on:
      backup-folder: { condition: service_completed_successfully }

  metrics:
    volumes: [{ <<: *backups, read_only: true }]

  prometheus:
    depends_on: !reset null

  cloud-simulator: !reset null
  etcd: !reset null
  kube-apiserver: !reset null
  cluster-ready: !reset null
  kube-controller-manager: !reset null
  kube-scheduler: !reset null
  examples: !reset null

networks:
  etcd: !reset null

volumes:
  simulator: !reset null
  backups: !reset null
  cluster: !reset null
