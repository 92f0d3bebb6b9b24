{{/* What each service may do in the whole cluster. */}}

{{- define "drover.rules.machine-controller" }}
- { apiGroups: [""], resources: [nodes], verbs: [get, list, watch] }
- { apiGroups: [""], resources: [pods, namespaces], verbs: [list] }
- { apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [get, list] }
- { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list] }
- { apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list] }
- { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
- { apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [list] }
- { apiGroups: [machine.openshift.io], resources: [machines], verbs: [list, watch] }
- { apiGroups: [apiregistration.k8s.io], resources: [apiservices], resourceNames: [v1beta1.machine.openshift.io], verbs: [get] }
{{- if .approveCertificates }}
- { apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [get, watch] }
{{- end }}
{{- if not .observeOnly }}
- { apiGroups: [""], resources: [nodes], verbs: [patch, delete] }
- { apiGroups: [""], resources: [pods/eviction], verbs: [create] }
{{- if .approveCertificates }}
- { apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update] }
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
  verbs: [approve]
{{- end }}
{{- end }}
{{- end }}

{{- define "drover.rules.autoscaler" }}
- { apiGroups: [""], resources: [nodes], verbs: [get, list, watch] }
- apiGroups: [""]
  resources: [pods, namespaces, persistentvolumes, persistentvolumeclaims, replicationcontrollers]
  verbs: [list, watch]
- { apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch] }
- { apiGroups: [batch], resources: [jobs], verbs: [list, watch] }
- { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
- { apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers], verbs: [list, watch] }
{{- if not .observeOnly }}
- { apiGroups: [""], resources: [events], verbs: [create] }
- { apiGroups: [""], resources: [nodes, pods/status], verbs: [patch] }
{{- end }}
{{- end }}

{{- define "drover.rules.api" }}
- { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
{{- if not .observeOnly }}
- { apiGroups: [""], resources: [events], verbs: [create, patch] }
{{- end }}
{{- end }}

{{/* Binds the account of the service `account`, by default `name`, to `role`, by default its own: in `namespace`, or else in the whole cluster. */}}
{{- define "drover.binding" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "drover.roleMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .role | default (include "drover.name" .) }}
subjects:
  - { kind: ServiceAccount, name: {{ include "drover.prefix" .root }}-{{ .account | default .name }}, namespace: {{ quote .root.Release.Namespace }} }
{{- end }}

{{/* A role of `rules`, and its binding. */}}
{{- define "drover.grant" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty .namespace | ternary "ClusterRole" "Role" }}
metadata:
  {{- include "drover.roleMetadata" . | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
{{- include "drover.binding" . }}
{{- end }}

{{- define "drover.roleMetadata" -}}
{{- $metadata := include "drover.metadata" . | fromYaml }}
{{- empty .namespace | ternary (omit $metadata "namespace") $metadata | toYaml }}
{{- end }}
