{{- range $name := include "drover.services" . | splitList " " }}
{{- $it := dict "root" $ "name" $name }}
{{- $service := get $.Values.services $name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "drover.metadata" $it | nindent 2 }}
  {{- with $service.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false

{{- if hasSuffix "-actuator" $name }}
{{- range $namespace, $secrets := $service.secrets }}
{{- /* A rule with no names would grant every Secret. */}}
{{- if $secrets }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" $secrets "verbs" (list "get") }}
{{- include "drover.grant" (dict "root" $ "name" $name "namespace" $namespace "rules" (list $rule)) }}
{{- end }}
{{- end }}
{{- else if include "drover.usesCluster" $it }}
{{- $rules := include (print "drover.rules." $name) $.Values | fromYamlArray }}
{{- include "drover.grant" (dict "root" $ "name" $name "rules" $rules) }}
{{- end }}

{{- if and (eq $name "machine-controller") (include "drover.usesCluster" $it) (not $.Values.observeOnly) }}
{{- $remediation := dict "root" $ "name" "remediation" }}
---
# Remediators add the rules for their own kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "drover.roleMetadata" $remediation | nindent 2 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: { rbac.ext-remediation/aggregate-to-ext-remediation: "true" }
{{- include "drover.binding" (merge (dict "account" $name) $remediation) }}
{{- if $.Values.apiService.enabled }}
{{- /* A Machine owns its request only if the cluster shows that Machine. */}}
{{- $rule := dict "apiGroups" (list "machine.openshift.io") "resources" (list "machines") "verbs" (list "get") }}
{{- include "drover.grant" (dict "root" $ "name" "request-owners" "account" $name "rules" (list $rule)) }}
{{- end }}
{{- end }}

{{- if eq $name "autoscaler" }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list "cluster-autoscaler-priority-expander") "verbs" (list "list" "watch") }}
{{- include "drover.grant" (dict "root" $ "name" $name "namespace" "openshift-machine-api" "rules" (list $rule)) }}
{{- end }}

{{- if and (eq $name "api") $.Values.apiService.enabled }}
{{- include "drover.binding" (dict "root" $ "name" $name "namespace" "kube-system" "role" "extension-apiserver-authentication-reader") }}
{{- end }}
{{- end }}
