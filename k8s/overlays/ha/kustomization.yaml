# The CPU overlay, with no single point of failure. It needs three nodes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: chronostream

resources:
  - ../cpu

components:
  - ../../components/ha
