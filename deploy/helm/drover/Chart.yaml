apiVersion: v2
name: drover
description: Creates, heals, scales and removes the VMs under a Kubernetes cluster, from Machine API manifests
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
