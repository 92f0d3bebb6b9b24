# There is none for config.openshift.io: it would hide OpenShift's own kinds in that group.
# Each needs a caBundle. See docs/reference/api.md.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.machine.openshift.io
spec:
  group: machine.openshift.io
  version: v1beta1
  groupPriorityMinimum: 1000
  versionPriority: 10
  service: { namespace: drover, name: drover-api, port: 7452 }
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.autoscaling.openshift.io
spec:
  group: autoscaling.openshift.io
  version: v1
  groupPriorityMinimum: 1000
  versionPriority: 20
  service: { namespace: drover, name: drover-api, port: 7452 }
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.autoscaling.openshift.io
spec:
  group: autoscaling.openshift.io
  version: v1beta1
  groupPriorityMinimum: 1000
  versionPriority: 10
  service: { namespace: drover, name: drover-api, port: 7452 }
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.drover.dev
spec:
  group: drover.dev
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 10
  service: { namespace: drover, name: drover-api, port: 7452 }
