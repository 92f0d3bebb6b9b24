/** The `reason` labels of mapi_instance_*_failed. Dashboards and alerts match on these exact words. */
export const REASONS = {
  // OpenShift's own.
  skus: 'failed to obtain instance type information',
  createPublicIp: 'failed to create public IP',
  createNic: 'failed to create VM network interface',
  createVm: 'failed to create VM',
  deleteDisk: 'failed to delete OS disk',
  deleteNic: 'failed to delete network interface',
  deletePublicIp: 'failed to delete Public IP',
  // For the calls that OpenShift does not count.
  credentials: 'error getting credentials',
  read: 'error getting existing instances',
  createAvailabilitySet: 'failed to create availability set',
  updateNic: 'failed to update VM network interface',
  deleteVm: 'failed to delete VM',
  deleteAvailabilitySet: 'failed to delete availability set',
  offerings: 'error listing offerings',
} as const;
