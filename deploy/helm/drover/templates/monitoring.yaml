{{- $labels := include "drover.labels" (dict "root" .) | fromYaml }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "drover.prefix" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge dict .Values.serviceMonitor.labels $labels | toJson }}
spec:
  jobLabel: app.kubernetes.io/component
  selector:
    matchLabels:
      {{- include "drover.selector" (dict "root" .) | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- /* Or a Machine's namespace would give way to the pod's. */}}
      honorLabels: true
      relabelings:
        {{- /* OpenShift's alerts and dashboards select by it. */}}
        - sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
          regex: autoscaler
          action: replace
          targetLabel: service
          replacement: cluster-autoscaler-default
        - action: replace
          targetLabel: drover
          replacement: {{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- /* Here Prometheus has others' targets too, and a service without a pod has no target at all. */}}
{{- $own := printf "drover=\"%s/%s\"" .Release.Namespace .Release.Name }}
{{- $down := printf "up{%s} == 0" $own }}
{{- range include "drover.services" . | splitList " " }}
{{- $down = printf "%s or absent(up{%s, job=%q})" $down $own . }}
{{- end }}
{{- $groups := list }}
{{- range $path, $_ := .Files.Glob "rules/*.yml" }}
{{- $groups = concat $groups ($.Files.Get $path | fromYaml).groups }}
{{- end }}
{{- range $groups }}
{{- range .rules }}
{{- if eq .expr "up == 0" }}{{ $_ := set . "expr" $down }}{{ end }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "drover.prefix" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge dict .Values.prometheusRule.labels $labels | toJson }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
