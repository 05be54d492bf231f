{{/* Short enough to take a component's name after it. */}}
{{- define "tradehall.name" -}}
{{- ternary .Release.Name (printf "%s-tradehall" .Release.Name) (contains "tradehall" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{/* These three take (list $ COMPONENT). */}}
{{- define "tradehall.selector" -}}
app.kubernetes.io/name: tradehall
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tradehall.metadata" -}}
name: {{ include "tradehall.name" (first .) }}-{{ last . }}
labels:
  {{- include "tradehall.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* A pod, up to the middle of its one container. What follows it is indented by six more. */}}
{{- define "tradehall.pod" -}}
{{- $values := (first .).Values -}}
metadata:
  labels: {{- include "tradehall.selector" . | nindent 4 }}
  annotations: {{ toJson $values.podAnnotations }}
spec:
  {{- with $values.serviceAccountName }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  automountServiceAccountToken: false
  # They would arrive as TRADEHALL_* variables.
  enableServiceLinks: false
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  nodeSelector: {{ toJson $values.nodeSelector }}
  tolerations: {{ toJson $values.tolerations }}
  affinity: {{ toJson $values.affinity }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "tradehall.selector" . | nindent 10 }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  volumes: {{ prepend $values.volumes (dict "name" "tmp" "emptyDir" (dict "sizeLimit" $values.tmpSize)) | toJson }}
  containers:
    - name: {{ last . }}
      image: {{ printf "%s:%s" $values.image.repository $values.image.tag | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts: {{ prepend $values.volumeMounts (dict "name" "tmp" "mountPath" "/tmp") | toJson }}
{{- end }}

{{/* Takes (list SECRET KEY). A pod does not start while the key is missing. */}}
{{- define "tradehall.secret" -}}
- name: {{ last . }}
  valueFrom:
    secretKeyRef: {name: {{ first . | quote }}, key: {{ last . }}}
{{- end }}

{{/* The variables of web and job workers. */}}
{{- define "tradehall.environment" -}}
{{- $set := dict
  "TRADEHALL_URL" (printf "https://%s" .Values.host)
  "TRADEHALL_MAIL_FROM" .Values.mailFrom
  "TRADEHALL_DRAIN_SECONDS" (int .Values.web.drainSeconds | toString)
  "FORWARDED_ALLOW_IPS" (join "," .Values.trustedProxies) -}}
{{- with .Values.workspaceDomain }}{{ $_ := set $set "TRADEHALL_WORKSPACE_URL" (printf "https://{slug}.%s" .) }}{{ end -}}
{{- if .Values.metrics.enabled }}{{ $_ := set $set "TRADEHALL_METRICS_ADDRESS" (printf "0.0.0.0:%d" (int .Values.metrics.port)) }}{{ end -}}
{{- $secrets := list "TRADEHALL_DATABASE_URL" "TRADEHALL_REDIS_URL" "TRADEHALL_SECRET_KEY" "TRADEHALL_SMTP_URL" -}}
{{- range keys .Values.settings -}}
{{- if or (hasKey $set .) (has . $secrets) (eq . "TRADEHALL_DATABASE_OWNER_URL") -}}
{{- fail (printf "settings.%s: the chart sets this from another value or from a Secret." .) -}}
{{- end -}}
{{- end -}}
envFrom:
  - secretRef: {name: {{ quote .Values.existingSecret }}}
env:
  {{- range $secrets }}
  {{- include "tradehall.secret" (list $.Values.existingSecret .) | nindent 2 }}
  {{- end }}
  # Blank, in case the Secret holds it.
  - {name: TRADEHALL_DATABASE_OWNER_URL, value: ""}
  {{- range $name, $value := merge $set .Values.settings }}
  - {name: {{ quote $name }}, value: {{ quote $value }}}
  {{- end }}
{{- end }}
