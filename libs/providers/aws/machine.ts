import { listAt, objectAt, textAt, valueAt } from '../../util/json.js';
import type { MachineRules } from '../cloud.js';
import { AWS_SPEC_KIND } from './provider-spec.js';
import { sizeNeedsOf } from './sizes.js';

const DRIVER_ZONE = 'topology.ebs.csi.aws.com/zone';

export const machine: MachineRules = {
  specKind: AWS_SPEC_KIND,
  providerStatus: {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'AWSMachineProviderStatus',
    idField: 'instanceId',
    stateField: 'instanceState',
    createdCondition: 'MachineCreation',
  },
  eventReasons: { created: 'Create', updated: 'Update', deleted: 'Delete' },
  billedWhileStopped: [],
  regionOf: (value) => textAt(value, 'placement', 'region'),
  instanceTypeOf: (value) => textAt(value, 'instanceType'),
  tenancyOf: (value) =>
    value.marketType === 'CapacityBlock'
      ? 'capacity-block'
      : textAt(value, 'placement', 'tenancy') || 'default',
  // Five launches of this size fill both of RunInstances' buckets exactly.
  launchSize: 200,
  instanceTypeField: 'instanceType',
  sizeNeedsOf,
  imageQueryOf: (value) =>
    textAt(value, 'ami', 'id') || listAt(value, 'ami', 'filters').length === 0
      ? undefined
      : objectAt(value, 'ami'),
  defaultedFields: [['instanceType'], ['placement', 'region']],
  checkUpdate(value, stored, report) {
    if (!stored.credentialsSecret || value.credentialsSecret) return;
    report
      .at('credentialsSecret')
      .warn("is gone, so the actuator's own credentials apply, which may be of another account");
  },
  nodeOf(value, _region, seenZone) {
    const zone = textAt(value, 'placement', 'availabilityZone') || seenZone;
    const root = listAt(value, 'blockDevices').find((device) => !textAt(device, 'deviceName'));
    return {
      zone,
      driverLabels: zone ? { [DRIVER_ZONE]: zone } : undefined,
      spot: Boolean(value.spotMarketOptions) || value.marketType === 'Spot',
      rootDiskGib: valueAt(root, 'ebs', 'volumeSize'),
    };
  },
  inTreeDisks: {
    provisioner: 'kubernetes.io/aws-ebs',
    field: 'awsElasticBlockStore',
    idField: 'volumeID',
    driver: 'ebs.csi.aws.com',
  },
  poolLabels: [
    DRIVER_ZONE,
    'topology.k8s.aws/zone-id',
    'lifecycle',
    'k8s.amazonaws.com/eniConfig',
    'eks.amazonaws.com/nodegroup',
    'alpha.eksctl.io/nodegroup-name',
    'alpha.eksctl.io/instance-id',
  ],
  drift: { setWhenEmpty: ['spotMarketOptions'], unsetWhenFalse: [], caseless: [] },
};
