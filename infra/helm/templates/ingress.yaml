{{- if .Values.ingress.enabled }}
{{- $hosts := list .Values.host }}
{{- with .Values.workspaceDomain }}{{ $hosts = append $hosts (printf "*.%s" .) }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "tradehall.metadata" (list . "web") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: {{ toJson $hosts }}
      secretName: {{ .Values.ingress.tlsSecret | default (printf "%s-tls" (include "tradehall.name" .)) | quote }}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "tradehall.name" $ }}-web
                port: {name: http}
    {{- end }}
{{- end }}
