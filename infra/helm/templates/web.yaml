apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tradehall.metadata" (list . "web") | nindent 2 }}
spec:
  {{- if not .Values.web.autoscaling.enabled }}
  replicas: {{ .Values.web.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "tradehall.selector" (list . "web") | nindent 6 }}
  template:
    {{- include "tradehall.pod" (list . "web") | nindent 4 }}
          args: [serve, --host, 0.0.0.0, --no-jobs]
          {{- include "tradehall.environment" . | nindent 10 }}
          resources: {{ toJson .Values.web.resources }}
          ports:
            - {name: http, containerPort: 8000}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
      # After draining, calls under way may finish, and one to an app can take two minutes.
      terminationGracePeriodSeconds: {{ add .Values.web.drainSeconds 150 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "tradehall.metadata" (list . "web") | nindent 2 }}
spec:
  selector: {{- include "tradehall.selector" (list . "web") | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
