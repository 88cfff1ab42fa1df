# SAM 3 on one GPU, and Qwen3-VL under vLLM on another.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: chronostream

resources:
  - ../../base
  - model.yaml

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - CHRONOSTREAM_SAM3_MODEL=facebook/sam3
      - CHRONOSTREAM_MODEL=Qwen/Qwen3-VL-8B-Instruct
      - CHRONOSTREAM_MODEL_URL=http://model:8000/v1

patches:
  - path: perceiver.yaml
