# Not named vllm: a Service of that name sets variables that vLLM takes for its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: model
spec:
  serviceName: model
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/component: model }
  template:
    metadata:
      labels: { app.kubernetes.io/component: model }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8000" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The image's own user.
      securityContext:
        runAsNonRoot: true
        runAsUser: 2000
        runAsGroup: 0
        fsGroup: 0
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: model
          image: vllm/vllm-openai:v0.35.0
          # What `chronostream vllm --print --gpu-share 1` gives, since the GPU is its alone.
          args:
            - $(CHRONOSTREAM_MODEL)
            - --host=0.0.0.0
            - --port=8000
            - --max-model-len=32768
            - '--limit-mm-per-prompt={"image":256,"video":0}'
            - '--mm-processor-kwargs={"max_pixels":802816}'
            - --enable-prefix-caching
            - --enable-prompt-tokens-details
            - --enable-auto-tool-choice
            - --tool-call-parser=hermes
            - --max-num-queued-reqs=256
          ports:
            - { name: http, containerPort: 8000 }
          env:
            - name: CHRONOSTREAM_MODEL
              valueFrom:
                configMapKeyRef: { name: settings, key: CHRONOSTREAM_MODEL }
            - name: VLLM_API_KEY
              valueFrom:
                secretKeyRef: { name: chronostream, key: model-key }
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef: { name: chronostream, key: hf-token, optional: true }
            - { name: HOME, value: /home/vllm }
            - { name: VLLM_NO_USAGE_STATS, value: "1" }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: "4", memory: 24Gi }
            limits: { memory: 48Gi, nvidia.com/gpu: 1 }
          # An hour, for the first download.
          startupProbe:
            httpGet: { path: /health, port: http }
            failureThreshold: 360
          readinessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - { name: cache, mountPath: /home/vllm/.cache }
            - { name: shm, mountPath: /dev/shm }
      volumes:
        - { name: shm, emptyDir: { medium: Memory, sizeLimit: 2Gi } }
  # The weights and the compiled graphs outlive the pod.
  volumeClaimTemplates:
    - metadata:
        name: cache
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 64Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: model
spec:
  selector: { app.kubernetes.io/component: model }
  ports:
    - { name: http, port: 8000, targetPort: http }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: model
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: model }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: gateway }
      ports: [{ port: 8000 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-model
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: gateway }
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: model }
      ports: [{ port: 8000 }]
