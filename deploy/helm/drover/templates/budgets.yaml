{{- range $name := include "drover.services" . | splitList " " }}
{{- $it := dict "root" $ "name" $name }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "drover.metadata" $it | nindent 2 }}
spec:
  {{- /* minAvailable would block the drain of a lone replica's Node for ever. */}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "drover.selector" $it | nindent 6 }}
{{- end }}
