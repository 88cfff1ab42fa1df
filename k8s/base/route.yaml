apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: chronostream
spec:
  # Your cluster's Gateway, which ends TLS, and your host name.
  parentRefs:
    - { name: public, namespace: gateway-system }
  hostnames: [chronostream.example.com]
  rules:
    # /metrics needs no key, so it is left out.
    - matches:
        - path: { type: PathPrefix, value: /v1 }
        - path: { type: PathPrefix, value: /viewer }
        - path: { type: Exact, value: /openapi.json }
        - path: { type: Exact, value: /healthz }
        - path: { type: Exact, value: /readyz }
      backendRefs:
        - { name: gateway, port: 8400 }
      # None: a proxy's default would cut streams and a model's slow answers. The service bounds its own waits.
      timeouts:
        request: 0s
