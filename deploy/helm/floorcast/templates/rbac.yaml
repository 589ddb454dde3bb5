apiVersion: v1
kind: ServiceAccount
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
# The Lease, and the ConfigMaps in which replicas share overrides and held targets.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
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
{{- end }}
{{- end }}
{{- $roles := .Values.rbac.roles }}
{{- if hasKey .Values.config "discovery" }}{{ $roles = append $roles "discovery" }}{{ end }}
{{- if has "knative" $roles }}{{ $roles = append $roles "knative-settings" }}{{ end }}
{{- range $role := uniq $roles }}
{{- $name := printf "%s-%s" (include "floorcast.unique" $) $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}}
rules: {{ get $rules $role | required (printf "rbac.roles: %q is not hpa, keda, knative or discovery" $role) | toJson }}
{{- range ternary (list $.Values.rbac.knativeNamespace) ($.Values.rbac.namespaces | default (list "")) (eq $role "knative-settings") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not . }}Cluster{{ end }}RoleBinding
metadata: {name: {{ $name }}{{ with . }}, namespace: {{ . }}{{ end }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ include "floorcast.name" $ }}, namespace: {{ $.Release.Namespace }}}]
{{- end }}
{{- end }}
