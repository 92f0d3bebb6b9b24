/** The `reason` labels of mapi_instance_*_failed. Dashboards and alerts match on these exact words. */
export const REASONS = {
  // OpenShift's own.
  zones: 'error describing availability zones',
  subnets: 'error describing subnets',
  image: 'error describing AMI',
  launch: 'error creating EC2 instance',
  read: 'error getting existing instances',
  register: 'failed to update load balancers',
  deregister: 'failed to remove instance from load balancers',
  terminate: 'failed to delete instances',
  // For the calls that OpenShift does not count.
  securityGroups: 'error describing security groups',
  credentials: 'error getting credentials',
  dhcpOptions: 'error describing DHCP options',
  instanceTypes: 'error describing instance types',
  notices: 'error describing notices',
  volumes: 'error describing volumes',
  tags: 'failed to update tags',
  hostTags: 'failed to tag dedicated host',
  networkCreate: 'error creating network resource',
  networkRead: 'error describing network resource',
  networkDelete: 'error deleting network resource',
  offerings: 'error listing offerings',
} as const;
