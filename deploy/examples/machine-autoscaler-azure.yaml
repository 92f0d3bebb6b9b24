# The set keeps at least two Nodes. Consolidation needs room above that, since it buys before it removes.
apiVersion: autoscaling.openshift.io/v1beta1
kind: MachineAutoscaler
metadata:
  name: demo-worker-westeurope1
  namespace: openshift-machine-api
spec:
  minReplicas: 2
  maxReplicas: 6
  scaleTargetRef:
    apiVersion: machine.openshift.io/v1beta1
    kind: MachineSet
    name: demo-worker-westeurope1
