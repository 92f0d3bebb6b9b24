# For the demo's cluster, with kubectl. Ten pods that need five Nodes of the spot set, which has two.
# The Job ends after a minute, and the set shrinks again. To repeat it, use "kubectl replace --force -f".
apiVersion: batch/v1
kind: Job
metadata:
  name: demo-burst
  namespace: default
spec:
  parallelism: 10
  completions: 10
  activeDeadlineSeconds: 60
  template:
    spec:
      restartPolicy: Never
      nodeSelector:
        workload: batch
      tolerations:
        - key: workload
          value: batch
          effect: NoSchedule
      containers:
        - name: work
          image: example.invalid/work
          resources:
            requests:
              cpu: "3"
              memory: 2Gi
