{{- $config := deepCopy .Values.config }}
{{- $api := $config.api | default dict }}
{{- $tokens := $api.tokens | default list }}
{{- range list "read" "write" }}
{{- $tokens = append $tokens (dict "name" (printf "chart-%s" .) "role" . "token_file" (printf "/etc/floorcast/tokens/%s" .)) }}
{{- end }}
{{- $_ := set $api "tokens" $tokens }}
{{- if .Values.tlsSecret }}
{{- $_ := set $api "tls" (merge (dict "cert_file" "/etc/floorcast/tls/tls.crt" "key_file" "/etc/floorcast/tls/tls.key") ($api.tls | default dict)) }}
{{- end }}
{{- $_ := set $config "api" $api }}
{{- $_ := set $config "instance" ($config.instance | default (include "floorcast.unique" .)) }}
{{- /* With one replica too: the release job finds the held targets in the shared ConfigMaps. */}}
{{- $_ := set $config "leader_election" (dict "namespace" .Release.Namespace) }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
data:
  floorcast.yaml: | {{- toYaml $config | nindent 4 }}
{{- if not .Values.tokenSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "floorcast.name" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
data:
  read: {{ $kept.read | default (randAlphaNum 40 | b64enc) }}
  write: {{ $kept.write | default (randAlphaNum 40 | b64enc) }}
{{- end }}
