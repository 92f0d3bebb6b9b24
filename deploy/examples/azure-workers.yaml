# General-purpose workers in one Azure zone.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: demo-worker-westeurope1
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: demo
  annotations:
    # The sizes from which the autoscaler may choose, and how long it waits before it removes a Node.
    drover.dev/instance-types: Standard_D*s_v5
    machine.openshift.io/autoscaling-options-scaledownunneededtime: 2m
spec:
  replicas: 2
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo
      machine.openshift.io/cluster-api-machineset: demo-worker-westeurope1
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo
        machine.openshift.io/cluster-api-machineset: demo-worker-westeurope1
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
    spec:
      metadata:
        labels:
          workload: service
      providerSpec:
        value:
          apiVersion: machine.openshift.io/v1beta1
          kind: AzureMachineProviderSpec
          vmSize: Standard_D4s_v5
          location: westeurope
          zone: "1"
          resourceGroup: rg-Demo
          networkResourceGroup: rg-Demo
          vnet: demo-vnet
          subnet: demo-worker-subnet
          image:
            resourceID: /resourceGroups/rg-Demo/providers/Microsoft.Compute/images/demo-worker
          osDisk:
            osType: Linux
            diskSizeGB: 128
            managedDisk:
              storageAccountType: Premium_LRS
          managedIdentity: demo-identity
          credentialsSecret:
            name: azure-cloud-credentials
          userDataSecret:
            name: worker-user-data
