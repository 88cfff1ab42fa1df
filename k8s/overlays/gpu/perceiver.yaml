apiVersion: apps/v1
kind: Deployment
metadata:
  name: perceiver
spec:
  # There may be no spare GPU for a new pod to start on.
  strategy:
    rollingUpdate: { maxUnavailable: 1, maxSurge: 0 }
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: perceiver
          env:
            - { name: CHRONOSTREAM_DEVICE, value: cuda }
          resources:
            requests: { cpu: "2", memory: 8Gi }
            limits: { memory: 16Gi, nvidia.com/gpu: 1 }
---
# Its CPU says nothing of its load. With no custom-metrics adapter, it stays at minReplicas.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: perceiver
spec:
  metrics:
    - type: Pods
      pods:
        metric: { name: chronostream_perceiver_pending }
        target: { type: AverageValue, averageValue: "4" }
