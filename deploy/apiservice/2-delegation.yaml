# What the api service itself needs in the cluster. If its kubeconfig is another user's, name that user here.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: drover-api
  namespace: drover
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-api
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drover-api
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-api }
subjects:
  - { kind: ServiceAccount, name: drover-api, namespace: drover }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: drover-api
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader }
subjects:
  - { kind: ServiceAccount, name: drover-api, namespace: drover }
