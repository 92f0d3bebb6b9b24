// All that the kubelets know of a cloud.

interface Vm {
  /** The id by which the control API knows the instance. */
  id: string;
  imageId: string;
  /** When the VM was last powered on. Undefined unless it runs now. */
  runningSince?: number;
}

/** What the cloud's provider for Kubernetes would say of a VM. */
export interface NodeFacts {
  name: string;
  providerId: string;
  addresses: { type: string; address: string }[];
  region: string;
  zone: string;
  instanceType: string;
  architecture: 'amd64' | 'arm64';
  /** The cloud's own, such as its CSI driver's zone. The well-known ones follow from the other fields. */
  labels: Record<string, string>;
  cpus: number;
  memoryMib: number;
  gpus: number;
  /** Unset for NVIDIA's. */
  gpuResource?: string;
  /** Unset for Linux. */
  system?: string;
}

export interface VmSource {
  /** Every VM that runs, or may yet. It is called several times a second. */
  vms(): Vm[];
  nodeFacts(id: string): NodeFacts;
  /** Shows a spot notice in the cloud's API, if the VM is this cloud's. */
  warn?(id: string): void;
  /** Takes a spot VM away, as the cloud does when its notice has run out. */
  reclaim(id: string): void;
}
