apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-redis-and-sentinel
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [gateway, mapper, redis, sentinel] }
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/component, operator: In, values: [redis, sentinel] }
      ports: [{ port: 6379 }, { port: 26379 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis-and-sentinel
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [redis, sentinel] }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/component, operator: In, values: [gateway, mapper, redis, sentinel] }
      ports: [{ port: 6379 }, { port: 26379 }]
