{{- if .Values.apiService.enabled }}
{{- $api := dict "root" . "name" "api" }}
{{- /* There is none for config.openshift.io: it would hide OpenShift's own kinds in that group. */}}
{{- range $name, $priority := dict "v1beta1.machine.openshift.io" 10 "v1.autoscaling.openshift.io" 20 "v1beta1.autoscaling.openshift.io" 10 "v1alpha1.drover.dev" 10 }}
{{- $parts := splitn "." 2 $name }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $name }}
  labels:
    {{- include "drover.labels" $api | nindent 4 }}
  {{- with $.Values.apiService.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  group: {{ $parts._1 }}
  version: {{ $parts._0 }}
  groupPriorityMinimum: 1000
  versionPriority: {{ $priority }}
  service:
    namespace: {{ quote $.Release.Namespace }}
    name: {{ include "drover.name" $api }}
    port: {{ (include "drover.ports" $api | fromYaml).https }}
  {{- with $.Values.apiService.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
{{- end }}

{{- /* For your users. Neither joins the built-in view or edit role: whoever can create a Machine can spend money. */}}
{{- range $role, $verbs := dict "viewer" "get, list, watch" "editor" "get, list, watch, create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "drover.prefix" $ }}-{{ $role }}
  labels:
    {{- include "drover.labels" $api | nindent 4 }}
rules:
  - { apiGroups: [machine.openshift.io, autoscaling.openshift.io, drover.dev], resources: ["*"], verbs: [{{ $verbs }}] }
  - { apiGroups: [""], resources: [events], verbs: [get, list, watch] }
{{- end }}
{{- end }}
