apiVersion: apps/v1
kind: Deployment
metadata:
  name: perceiver
spec:
  template:
    spec:
      containers:
        - name: perceiver
          env:
            - { name: CHRONOSTREAM_DEVICE, value: cpu }
            # The models would otherwise start a thread for each of the node's cores.
            - name: CHRONOSTREAM_EMBEDDING_THREADS
              valueFrom:
                resourceFieldRef: { resource: requests.cpu }
            - name: OMP_NUM_THREADS
              valueFrom:
                resourceFieldRef: { resource: requests.cpu }
          resources:
            requests: { cpu: "4", memory: 2Gi }
            limits: { memory: 4Gi }
