{{/* A container's settings, by their keys in libs/service/catalog.ts. */}}
{{- define "drover.settings" -}}
{{- $values := .root.Values }}
{{- $ports := include "drover.ports" . | fromYaml }}
{{- $host := eq $values.bindAddress "::" | ternary "[::]" $values.bindAddress -}}
dataDir: /var/lib/drover
logLevel: {{ $values.logLevel }}
grpcListen: "{{ $host }}:{{ $ports.grpc }}"
httpListen: "{{ $host }}:{{ $ports.http }}"
natsUrl: {{ join "," $values.nats.urls | quote }}
natsReplicas: {{ $values.nats.replicas }}
{{- if $values.nats.perServiceUsers }}
natsUser: {{ .name }}
{{- end }}
{{- if $values.nats.caSecret }}
natsCaFile: /etc/drover/nats-ca/ca.crt
{{- end }}
{{- if $values.tls.grpcSecret }}
grpcCertFile: /etc/drover/grpc-tls/tls.crt
grpcKeyFile: /etc/drover/grpc-tls/tls.key
grpcCaFile: /etc/drover/grpc-tls/ca.crt
{{- end }}
{{- if include "drover.usesCluster" . }}
kubeconfig: in-cluster
clusterTimeout: {{ $values.clusterTimeout | quote }}
{{- end }}
{{- if ne .name "metrics" }}
observeOnly: {{ $values.observeOnly }}
{{- end }}
{{- if eq .name "machine-controller" }}
approveCertificates: {{ $values.approveCertificates }}
awsActuator: {{ include "drover.grpcAddress" (dict "root" .root "name" "aws-actuator") }}
azureActuator: {{ include "drover.grpcAddress" (dict "root" .root "name" "azure-actuator") }}
{{- end }}
{{- if has .name (list "autoscaler" "api") }}
controller: {{ include "drover.grpcAddress" (dict "root" .root "name" "machine-controller") }}
{{- end }}
{{- if eq .name "api" }}
apiListen: "{{ $host }}:{{ $ports.https }}"
apiTlsDir: /etc/drover/api-tls
apiAggregated: {{ $values.apiService.enabled }}
{{- /* Without a URL, the console stays on the pod's loopback, for kubectl port-forward. */}}
consoleUrl: {{ $values.console.url | default "http://127.0.0.1:7453" | quote }}
{{- if $values.console.url }}
consoleListen: "{{ $host }}:{{ $ports.console }}"
consoleTls: true
{{- end }}
{{- end }}
{{- with (get $values.services .name).settings }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* The Secrets that a container mounts, by volume. `files` gives each file's key: a pod gets no other's. */}}
{{- define "drover.mounts" -}}
{{- $values := .root.Values -}}
credentials:
  secret: {{ $values.credentialsSecret | quote }}
  path: /var/lib/drover/credentials
  files:
    grpc-token: grpc-token
    {{- if $values.nats.perServiceUsers }}
    nats-password: nats-password-{{ .name }}
    {{- else }}
    nats-token: nats-token
    {{- end }}
    {{- if eq .name "api" }}
    api-token: api-token
    api-viewer-token: api-viewer-token
    {{- end }}
{{- with $values.nats.caSecret }}
nats-ca:
  secret: {{ quote . }}
  path: /etc/drover/nats-ca
  files: { ca.crt: ca.crt }
{{- end }}
{{- with $values.tls.grpcSecret }}
grpc-tls:
  secret: {{ quote . }}
  path: /etc/drover/grpc-tls
  files: { tls.crt: tls.crt, tls.key: tls.key, ca.crt: ca.crt }
{{- end }}
{{- if eq .name "api" }}
api-tls:
  secret: {{ $values.tls.apiSecret | quote }}
  path: /etc/drover/api-tls
  files: { tls.crt: tls.crt, tls.key: tls.key }
{{- end }}
{{- end }}
