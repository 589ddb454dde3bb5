apiVersion: v1
kind: ServiceAccount
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
# The Lease, and the ConfigMaps in which replicas share overrides and held targets. Only the
# uninstall job deletes those, and scales the service down.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
  {{- if .Values.releaseOnUninstall }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "floorcast.instance" . | quote }}], verbs: [delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [deletecollection]}
  - {apiGroups: [apps], resources: [statefulsets/scale], resourceNames: [{{ include "floorcast.name" . }}], verbs: [get, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "floorcast.name" . }}}
subjects: [{kind: ServiceAccount, name: {{ include "floorcast.name" . }}, namespace: {{ .Release.Namespace }}}]

{{- $rules := dict }}
{{- range $_, $file := .Files.Glob "roles/*.yaml" }}
{{- range splitList "\n---\n" (toString $file) }}
{{- $role := fromYaml . }}
{{- $_ := set $rules (trimPrefix "floorcast-" $role.metadata.name) $role.rules }}
{{- /* One with labels is for teams, and Kubernetes adds it to its own roles. */}}
{{- if and $role.metadata.labels $.Values.rbac.teamRoles (hasKey $.Values.config "discovery") }}
---
{{ set $role.metadata "name" (printf "%s-%s" (include "floorcast.unique" $) (trimPrefix "floorcast-" $role.metadata.name)) | set $role "metadata" | toYaml }}
{{- end }}
{{- end }}
{{- end }}
{{- $roles := .Values.rbac.roles }}
{{- if hasKey .Values.config "discovery" }}{{ $roles = concat $roles (list "discovery" "contracts") }}{{ end }}
{{- if has "knative" $roles }}{{ $roles = append $roles "knative-settings" }}{{ end }}
{{- range $role := uniq $roles }}
{{- $name := printf "%s-%s" (include "floorcast.unique" $) $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}}
rules: {{ get $rules $role | required (printf "rbac.roles: %q is not hpa, keda, knative, discovery or contracts" $role) | toJson }}
{{- range ternary (list $.Values.rbac.knativeNamespace) ($.Values.rbac.namespaces | default (list "")) (eq $role "knative-settings") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not . }}Cluster{{ end }}RoleBinding
metadata: {name: {{ $name }}{{ with . }}, namespace: {{ . }}{{ end }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ include "floorcast.name" $ }}, namespace: {{ $.Release.Namespace }}}]
{{- end }}
{{- end }}
