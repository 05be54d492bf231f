apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tradehall.metadata" (list . "migrate") | nindent 2 }}
  annotations:
    # If it fails, the running release is left as it is, and the job stays so that its log can be read.
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 4
  activeDeadlineSeconds: {{ int .Values.migration.deadlineSeconds }}
  template:
    {{- include "tradehall.pod" (list . "migrate") | nindent 4 }}
          args: [migrate]
          env:
            {{- include "tradehall.secret" (list .Values.existingSecret "TRADEHALL_DATABASE_URL") | nindent 12 }}
            {{- include "tradehall.secret" (list .Values.migration.existingSecret "TRADEHALL_DATABASE_OWNER_URL") | nindent 12 }}
          resources: {{ toJson .Values.migration.resources }}
      restartPolicy: Never
