{{- range $name := include "drover.services" . | splitList " " }}
{{- $it := dict "root" $ "name" $name }}
{{- $service := get $.Values.services $name }}
{{- $mounts := include "drover.mounts" $it | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "drover.metadata" $it | nindent 2 }}
spec:
  replicas: {{ $service.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "drover.selector" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "drover.labels" $it | nindent 8 }}
        {{- with $service.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with $service.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "drover.name" $it }}
      automountServiceAccountToken: {{ include "drover.usesCluster" $it | default "false" }}
      {{- /* The links of a Service named drover-… would be DROVER_… variables. */}}
      enableServiceLinks: false
      {{- with $.Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key, $value := pick $.Values "nodeSelector" "affinity" "tolerations" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          maxSkew: 1
          whenUnsatisfiable: {{ $otherwise }}
          {{- /* Or a Node that is being drained would count as empty, and keep its pods from moving. */}}
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "drover.selector" $it | nindent 14 }}
        {{- end }}
      {{- /* No uid: the image has one, and OpenShift assigns its own. */}}
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: {{ $name }}
          image: {{ include "drover.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [node, /app/dist/services/{{ $name }}/main.js]
          env:
            {{- range $key, $value := include "drover.settings" $it | fromYaml }}
            - name: DROVER_{{ snakecase $key | upper }}
              {{- /* Kubernetes would expand $(NAME). */}}
              value: {{ toString $value | replace "$" "$$" | quote }}
            {{- end }}
            {{- range $key, $value := hasSuffix "-actuator" $name | ternary $.Values.proxy dict }}
            {{- if $value }}
            - name: {{ snakecase $key | upper }}
              value: {{ replace "$" "$$" $value | quote }}
            {{- end }}
            {{- end }}
            {{- with $service.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            {{- range $port, $number := include "drover.ports" $it | fromYaml }}
            - { name: {{ $port }}, containerPort: {{ $number }} }
            {{- end }}
          {{- /* Replaying a long log keeps a process busy. Losing NATS makes it unready, and never restarts it. */}}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: "/readyz?exclude=damage&exclude=store", port: http }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          {{- if eq $name "api" }}
          {{- /* It stops listening at once, but its Service sends it requests for a moment longer. */}}
          lifecycle:
            preStop: { sleep: { seconds: 5 } }
          {{- end }}
          resources: {{ $service.resources | default dict | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            {{- range $volume, $mount := $mounts }}
            - { name: {{ $volume }}, mountPath: {{ $mount.path }}, readOnly: true }
            {{- end }}
            {{- with $service.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        {{- range $volume, $mount := $mounts }}
        - name: {{ $volume }}
          secret:
            secretName: {{ quote $mount.secret }}
            items:
              {{- range $file, $key := $mount.files }}
              - { key: {{ $key }}, path: {{ $file }} }
              {{- end }}
        {{- end }}
        {{- with $service.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
