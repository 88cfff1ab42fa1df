# For every pod of the base.
- op: add
  path: /spec/template/spec/securityContext
  value:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: { type: RuntimeDefault }
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
# A Service named chronostream would otherwise set CHRONOSTREAM_PORT.
- op: add
  path: /spec/template/spec/enableServiceLinks
  value: false
