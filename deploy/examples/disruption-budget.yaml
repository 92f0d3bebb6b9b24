# A fifth of these workers may be out of service at a time, and none is renewed in office hours.
apiVersion: drover.dev/v1alpha1
kind: MachineDisruptionBudget
metadata:
  name: demo-workers
  namespace: openshift-machine-api
spec:
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-machineset: demo-worker-us-east-2a
  limits:
    - maxDisrupted: 20%
    - maxDisrupted: 0
      reasons: [Drift, Expiry, Consolidation]
      schedule: "0 8 * * 1-5"
      duration: 10h
      timeZone: Europe/Zurich
