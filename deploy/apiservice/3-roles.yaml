# For your users. Neither joins the built-in view or edit role: whoever can create a Machine can spend money.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-viewer
rules:
  - apiGroups: [machine.openshift.io, autoscaling.openshift.io, drover.dev]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-editor
rules:
  - apiGroups: [machine.openshift.io, autoscaling.openshift.io, drover.dev]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
