{{/* Most templates take a dict of `root`, the chart's context, and `name`, a service's. */}}

{{- define "drover.prefix" -}}
{{- contains "drover" .Release.Name | ternary .Release.Name (printf "%s-drover" .Release.Name) -}}
{{- end }}

{{- define "drover.name" -}}
{{ include "drover.prefix" .root }}-{{ .name }}
{{- end }}

{{/* The names of the services that are on, with spaces between them. */}}
{{- define "drover.services" -}}
{{- $names := list }}
{{- range $name, $service := .Values.services }}
{{- if dig "enabled" true $service }}{{ $names = append $names $name }}{{ end }}
{{- end }}
{{- join " " $names }}
{{- end }}

{{- define "drover.selector" -}}
app.kubernetes.io/name: drover
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .name }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "drover.labels" -}}
{{ include "drover.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "drover.metadata" -}}
name: {{ include "drover.name" . }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels:
  {{- include "drover.labels" . | nindent 2 }}
{{- end }}

{{- define "drover.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* A service's ports, by name. */}}
{{- define "drover.ports" -}}
{{- $grpc := get (dict "machine-controller" 7400 "aws-actuator" 7410 "metrics" 7420 "azure-actuator" 7430 "autoscaler" 7440 "api" 7450) .name -}}
grpc: {{ $grpc }}
http: {{ add $grpc 1 }}
{{- if eq .name "api" }}
https: {{ add $grpc 2 }}
{{- if .root.Values.console.url }}
console: {{ add $grpc 3 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "drover.grpcAddress" -}}
{{ include "drover.name" . }}.{{ .root.Release.Namespace }}.svc:{{ (include "drover.ports" . | fromYaml).grpc }}
{{- end }}

{{/* Empty for a service that never calls the cluster, and so gets no token. */}}
{{- define "drover.usesCluster" -}}
{{- if eq .name "api" | ternary .root.Values.apiService.enabled (ne .name "metrics") }}true{{ end }}
{{- end }}

{{/* Refuses a duration with which the service would not start. An age is never given to a timer, so it may be longer. */}}
{{- define "drover.checkDuration" -}}
{{- /* One that overflows leaves the date as it is, and so counts as 0. */}}
{{- $ms := (mustToDate "2006-01-02Z07:00" "1970-01-01Z" | dateModify .text).UnixMilli }}
{{- if or (lt $ms 1) (and (not .isAge) (gt $ms (mul 576 3600000))) }}
{{- fail (printf "%s must be %s, not %s" .path (empty .isAge | ternary "from 1ms to 576h" "at least 1ms") .text) }}
{{- end }}
{{- end }}
