# Grows for pods that tolerate the taint workload=batch, such as those of deploy/demo-workload.yaml.
apiVersion: autoscaling.openshift.io/v1beta1
kind: MachineAutoscaler
metadata:
  name: demo-spot-us-east-2b
  namespace: openshift-machine-api
spec:
  minReplicas: 2
  maxReplicas: 8
  scaleTargetRef:
    apiVersion: machine.openshift.io/v1beta1
    kind: MachineSet
    name: demo-spot-us-east-2b
