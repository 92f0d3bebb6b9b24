# Turns autoscaling on. The timers are short, so that the demo shrinks while you watch.
apiVersion: autoscaling.openshift.io/v1
kind: ClusterAutoscaler
metadata:
  name: default
  annotations:
    # Chooses new Nodes by price, and moves pods to cheaper ones.
    drover.dev/optimize-cost: "true"
spec:
  resourceLimits:
    maxNodesTotal: 30
  scaleDown:
    enabled: true
    delayAfterAdd: 30s
    unneededTime: 30s
