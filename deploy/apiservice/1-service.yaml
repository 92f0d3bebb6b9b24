# How kube-apiserver reaches the api service. See docs/reference/api.md.
apiVersion: v1
kind: Namespace
metadata:
  name: drover
---
apiVersion: v1
kind: Service
metadata:
  # The generated certificate is for this name and namespace.
  name: drover-api
  namespace: drover
spec:
  type: ExternalName
  # Replace with the host that Drover runs on.
  externalName: drover.invalid
