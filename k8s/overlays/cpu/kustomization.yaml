# SigLIP and OWL-ViT on CPUs, and no language model.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: chronostream

resources:
  - ../../base

patches:
  - path: perceiver.yaml
