apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tradehall.metadata" (list . "worker") | nindent 2 }}
spec:
  {{- if not .Values.worker.autoscaling.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "tradehall.selector" (list . "worker") | nindent 6 }}
  template:
    {{- include "tradehall.pod" (list . "worker") | nindent 4 }}
          args: [worker, --heartbeat, /tmp/alive]
          {{- include "tradehall.environment" . | nindent 10 }}
          resources: {{ toJson .Values.worker.resources }}
          {{- if .Values.metrics.enabled }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          {{- end }}
          {{- $beating := list "sh" "-c" "find /tmp/alive -mmin -1 | grep -q ." | toJson }}
          startupProbe:
            exec: {command: {{ $beating }}}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            exec: {command: {{ $beating }}}
            periodSeconds: 30
            timeoutSeconds: 5
      terminationGracePeriodSeconds: 30
