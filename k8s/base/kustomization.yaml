# Apply an overlay, which says where the perceiver runs. docs/deployment.md says how to make the Secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: chronostream

resources:
  - namespace.yaml
  - redis.yaml
  - gateway.yaml
  - mapper.yaml
  - perceiver.yaml
  - route.yaml
  - network.yaml

# Its name carries a hash, so a changed setting restarts the pods.
configMapGenerator:
  - name: settings
    literals:
      - CHRONOSTREAM_PERCEIVER_URL=http://perceiver:8500
      # The default would let one session fill this Redis.
      - CHRONOSTREAM_MAX_SESSION_BYTES=1073741824

patches:
  - path: confine.yaml
    target:
      kind: Deployment|StatefulSet
