{{- define "floorcast.name" -}}
{{ ternary .Release.Name (printf "%s-floorcast" .Release.Name) (contains "floorcast" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{/* For what must differ between two installations in one cluster. */}}
{{- define "floorcast.unique" -}}
{{ printf "%s-%s" .Release.Namespace .Release.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "floorcast.selector" -}}
app.kubernetes.io/name: floorcast
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "floorcast.metadata" -}}
name: {{ include "floorcast.name" . }}
namespace: {{ .Release.Namespace }}
labels: {{- include "floorcast.selector" . | nindent 2 }}
{{- end }}

{{- define "floorcast.tokenSecret" -}}
{{ .Values.tokenSecret | default (include "floorcast.name" .) }}
{{- end }}

{{- define "floorcast.scheme" -}}
{{ ternary "https" "http" (ne .Values.tlsSecret "") }}
{{- end }}

{{- define "floorcast.instance" -}}
{{ .Values.config.instance | default (include "floorcast.unique" .) }}
{{- end }}

{{- define "floorcast.config" -}}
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
{{- $_ := set $config "instance" (include "floorcast.instance" .) }}
{{- /* With one replica too: the uninstall job finds the held targets in the shared ConfigMaps. */}}
{{- $_ := set $config "leader_election" (dict "namespace" .Release.Namespace) }}
{{- toYaml $config }}
{{- end }}

{{/*
What the service and the jobs share. It ends inside the list of volumes. With .Checking it is for the
check, which runs before the chart's other objects are applied, and so uses none of them.
*/}}
{{- define "floorcast.pod" -}}
{{- if .Checking -}}
automountServiceAccountToken: false
{{- else -}}
serviceAccountName: {{ include "floorcast.name" . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
volumes:
  - name: config
    configMap: {name: {{ include "floorcast.name" . }}{{ if .Checking }}-check{{ end }}}
  - name: tokens
    secret: {secretName: {{ include "floorcast.tokenSecret" . }}{{ if .Checking }}, optional: true{{ end }}}
  - name: tmp
    emptyDir: {}
  {{- with .Values.tlsSecret }}
  - name: tls
    secret: {secretName: {{ . }}{{ if $.Checking }}, optional: true{{ end }}}
  {{- end }}
  {{- range .Values.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "floorcast.container" -}}
name: floorcast
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
workingDir: /var/lib/floorcast
env: {{ prepend (.Values.env | default list) (dict "name" "FLOORCAST_KNATIVE_NAMESPACE" "value" .Values.rbac.knativeNamespace) | toJson }}
envFrom: {{ toJson .Values.envFrom }}
resources: {{ toJson .Values.resources }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: config, mountPath: /etc/floorcast/config, readOnly: true}
  - {name: tokens, mountPath: /etc/floorcast/tokens, readOnly: true}
  - {name: data, mountPath: /var/lib/floorcast}
  - {name: tmp, mountPath: /tmp}
  {{- if .Values.tlsSecret }}
  - {name: tls, mountPath: /etc/floorcast/tls, readOnly: true}
  {{- end }}
  {{- range .Values.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
