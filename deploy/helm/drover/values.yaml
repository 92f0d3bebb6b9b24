# docs/reference/helm.md explains these. No value here is a secret: the chart only names Secrets that you make.

image:
  # Required: where you pushed your build of deploy/Dockerfile.
  repository: ""
  # The chart's appVersion, unless given. A digest wins over it.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

nats:
  # Required: the servers of a NATS with JetStream, each as nats://HOST:PORT.
  urls: []
  # How many servers hold each stream. 1 for a lone server.
  replicas: 3
  # Each service signs in under its own name, with the key nats-password-SERVICE, in place of nats-token.
  perServiceUsers: false
  # A Secret with ca.crt. With it, NATS must speak TLS.
  caSecret: ""

# A Secret with grpc-token, api-token, api-viewer-token, and nats-token or the passwords.
credentialsSecret: drover-credentials

tls:
  # A Secret with tls.crt and tls.key, for the api service's HTTPS.
  apiSecret: drover-api-tls
  # A Secret with tls.crt, tls.key and ca.crt. Without it, gRPC is not encrypted.
  grpcSecret: ""

# Write to no cloud and no cluster. The roles then allow no write either.
observeOnly: false
# Approve the certificate requests of the Machines' kubelets, and grant the right to.
approveCertificates: false
logLevel: info
clusterTimeout: 10s
# "::" in an IPv6 cluster.
bindAddress: 0.0.0.0

# How the actuators reach the clouds. Give a URL with a password through extraEnv, from a Secret.
proxy:
  httpsProxy: ""
  httpProxy: ""
  noProxy: ""

# Serve Drover's kinds through the cluster's own API. OpenShift's Machine API must be off.
apiService:
  enabled: false
  # The authority of tls.apiSecret, in PEM. Or give the annotations by which a controller injects it.
  caBundle: ""
  annotations: {}

# Without a URL, the web console is reached by kubectl port-forward. With one, the api Service has a port
# "console" for your Ingress or Route, which speaks TLS with tls.apiSecret.
console:
  url: ""

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

# Without Drover nothing adds a Node, so its pods displace others before they stay Pending.
priorityClassName: system-cluster-critical
nodeSelector: {}
affinity: {}
tolerations: []

# Each also takes podLabels, podAnnotations, serviceAccountAnnotations, extraEnv, extraVolumes and
# extraVolumeMounts. `settings` are those of docs/reference/running.md, in camel case: { pendingRequeue: 30s }.
services:
  machine-controller:
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 512Mi }
    settings: {}
  aws-actuator:
    enabled: true
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 256Mi }
    settings: {}
    # By namespace, the Secrets that your providerSpecs name. It can read no others.
    secrets:
      openshift-machine-api: [aws-cloud-credentials, worker-user-data, master-user-data]
  azure-actuator:
    enabled: true
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 256Mi }
    settings: {}
    secrets:
      openshift-machine-api: [azure-cloud-credentials, worker-user-data, master-user-data]
  autoscaler:
    enabled: true
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 512Mi }
    settings: {}
  metrics:
    enabled: true
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 256Mi }
    settings: {}
  api:
    enabled: true
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 512Mi }
    settings: {}
    # For its Service, such as the one by which OpenShift issues tls.apiSecret.
    serviceAnnotations: {}
