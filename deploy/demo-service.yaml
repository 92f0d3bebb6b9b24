# Runs in the demo's cluster from its first start. Its two pods would fit Nodes half the size of the Azure set's,
# so "drover cost" shows a saving at once, and consolidation shrinks those Nodes two minutes later.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: demo-service
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels:
      app: demo-service
  template:
    metadata:
      labels:
        app: demo-service
    spec:
      nodeSelector:
        workload: service
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app: demo-service
      containers:
        - name: serve
          image: example.invalid/serve
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
