{{- /* What values.schema.json cannot say, or not in plain words. */}}
{{- if not .Values.image.repository }}
{{- fail "image.repository is required: build deploy/Dockerfile, push it, and say where" }}
{{- end }}
{{- if not .Values.nats.urls }}
{{- fail "nats.urls is required: the chart installs no NATS, so list your servers as nats://HOST:PORT" }}
{{- end }}
{{- range .Values.nats.urls }}
{{- if contains "@" . }}
{{- fail "nats.urls must hold no user, password or token: those go in the Secret that credentialsSecret names" }}
{{- end }}
{{- /* Not left to the schema, whose message would quote a password. */}}
{{- $port := regexFind ":[0-9]+$" . | trimPrefix ":" | default "4222" | atoi }}
{{- if or (not (regexMatch `^(nats|tls)://([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?$` .)) (lt $port 1) (gt $port 65535) }}
{{- fail (printf "each of nats.urls must be nats://HOST:PORT, not %q" .) }}
{{- end }}
{{- if and (hasPrefix "tls:" .) (not $.Values.nats.caSecret) }}
{{- fail "a tls:// URL in nats.urls needs nats.caSecret, which is what makes TLS required" }}
{{- end }}
{{- end }}
{{- if gt (len (include "drover.prefix" .)) 44 }}
{{- fail "the release's name is too long for the names of its Services: use at most 37 characters" }}
{{- end }}
{{- if not (regexMatch "^[a-z][-a-z0-9]*$" .Release.Name) }}
{{- fail "the release's name is part of its Services' names, so it must begin with a letter and have no dot" }}
{{- end }}
{{- include "drover.checkDuration" (dict "path" "clusterTimeout" "text" .Values.clusterTimeout) }}
{{- with .Values.apiService }}
{{- if and .enabled (not $.Values.services.api.enabled) }}
{{- fail "apiService.enabled needs services.api.enabled" }}
{{- end }}
{{- if and .enabled (not .caBundle) (not .annotations) }}
{{- fail "apiService.enabled needs apiService.caBundle, or apiService.annotations by which a controller injects it" }}
{{- end }}
{{- if contains "PRIVATE KEY" .caBundle }}
{{- fail "apiService.caBundle holds a private key: give only the authority's certificate" }}
{{- end }}
{{- if and .caBundle (not (contains "-----BEGIN CERTIFICATE-----" .caBundle)) }}
{{- fail "apiService.caBundle must be a certificate in PEM, not base64 or a path: use --set-file" }}
{{- end }}
{{- end }}
{{- if and .Values.prometheusRule.enabled (not .Values.serviceMonitor.enabled) }}
{{- fail "prometheusRule.enabled needs serviceMonitor.enabled, whose labels the rules select by" }}
{{- end }}
{{- range $name, $service := .Values.services }}
{{- range $key, $value := $service.settings }}
{{- /* The schema has checked each one's form, and allows this one only for a duration. */}}
{{- if regexMatch `^([0-9.]+(ms|s|m|h))+$` (toString $value) }}
{{- include "drover.checkDuration" (dict "path" (printf "services.%s.settings.%s" $name $key) "text" $value "isAge" (eq $key "historyRetention")) }}
{{- end }}
{{- end }}
{{- $volumes := include "drover.mounts" (dict "root" $ "name" $name) | fromYaml }}
{{- range $service.extraVolumes }}
{{- if hasKey $volumes .name }}
{{- fail (printf "services.%s.extraVolumes must not use the name %s, which another volume has" $name .name) }}
{{- end }}
{{- $_ := set $volumes .name . }}
{{- end }}
{{- range $service.extraVolumeMounts }}
{{- if not (hasKey $volumes .name) }}
{{- fail (printf "services.%s.extraVolumeMounts names %s, which is not in its extraVolumes" $name .name) }}
{{- end }}
{{- end }}
{{- range $service.extraEnv }}
{{- if hasPrefix "DROVER_" .name }}
{{- fail (printf "services.%s.extraEnv must not set %s: use services.%s.settings, or the chart's own value for it" $name .name $name) }}
{{- end }}
{{- end }}
{{- range $key, $_ := $service.podLabels }}
{{- if hasKey (include "drover.labels" (dict "root" $ "name" $name) | fromYaml) $key }}
{{- fail (printf "services.%s.podLabels must not set %s, which the chart sets" $name $key) }}
{{- end }}
{{- end }}
{{- end }}
