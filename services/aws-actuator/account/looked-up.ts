// What an account remembers of the things that a providerSpec names.

/** What only AWS can tell about a providerSpec. */
export interface LookedUp {
  imageId: string;
  /** Known if a block device needs it. */
  rootDeviceName: string | undefined;
  subnetId: string;
  securityGroupIds: string[];
  /** Known if `publicIp` is set. */
  inWavelengthZone: boolean;
}

export interface TargetGroup {
  arn: string;
  vpcId: string | undefined;
  /** What its targets are: instance ids, or addresses of one IP version. */
  holds: 'instances' | 4 | 6;
}
