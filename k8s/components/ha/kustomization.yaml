# Three Redis servers under three Sentinels, and two of each role, none sharing a node with its like.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - sentinel.yaml
  - network.yaml

configMapGenerator:
  - name: redis-scripts
    files: [start-redis.sh, start-sentinel.sh]

patches:
  - path: redis.yaml
  - target: { kind: Deployment, name: gateway|mapper }
    patch: |
      - { op: test, path: /spec/template/spec/containers/0/env/1/name, value: CHRONOSTREAM_STORE }
      - op: replace
        path: /spec/template/spec/containers/0/env/1/value
        value: redis+sentinel://:$(REDIS_PASSWORD)@sentinel-0.sentinel,sentinel-1.sentinel,sentinel-2.sentinel/chronostream?sentinel_password=$(REDIS_PASSWORD)
      - { op: replace, path: /spec/template/spec/topologySpreadConstraints/0/whenUnsatisfiable, value: DoNotSchedule }
      # So that a node which has failed does not hold back the pod that replaces its own.
      - { op: add, path: /spec/template/spec/topologySpreadConstraints/0/nodeTaintsPolicy, value: Honor }
  - target: { kind: Deployment, name: perceiver }
    patch: |
      - op: add
        path: /spec/template/spec/topologySpreadConstraints
        value:
          - maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: DoNotSchedule
            nodeTaintsPolicy: Honor
            labelSelector:
              matchLabels: { app.kubernetes.io/component: perceiver }
  - target: { kind: HorizontalPodAutoscaler, name: perceiver }
    patch: |
      - { op: replace, path: /spec/minReplicas, value: 2 }
