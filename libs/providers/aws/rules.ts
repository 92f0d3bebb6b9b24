import { read } from '../../schema/read.js';
import type { Report } from '../../schema/report.js';
import { hasControlPlaneRole } from '../../schema/well-known.js';
import { type JsonObject, textAt, withValueAt } from '../../util/json.js';
import type { MachineFacts } from '../cloud.js';
import { type AwsProviderSpec, awsProviderSpecSchema } from './provider-spec.js';

const GP3_THROUGHPUT = { min: 125, max: 2000 };

export function admitAws(
  value: JsonObject,
  facts: MachineFacts,
  report: Report,
): AwsProviderSpec | undefined {
  const region = textAt(facts.infrastructure, 'platformStatus', 'aws', 'region');
  const defaulted =
    region && !textAt(value, 'placement', 'region')
      ? withValueAt(value, ['placement', 'region'], region)
      : value;
  // An empty placement makes the complaint name the region.
  const spec = read(awsProviderSpecSchema, { ...defaulted, placement: defaulted.placement ?? {} }, report, {
    scalarsAsText: true,
  });
  if (!spec) return undefined;

  checkReferences(spec, report);
  checkTenancy(spec, facts, report.at('placement'));
  checkBlockDevices(spec, report.at('blockDevices'));
  checkMarket(spec, report);
  if (spec.placementGroupPartition && !spec.placementGroupName) {
    report.at('placementGroupPartition').error('needs placementGroupName');
  }
  report.at('tags').eachRepeat(
    spec.tags,
    (tag) => tag.name,
    (at) => at.at('name').warn('an earlier tag has this name, and the first one wins'),
  );
  return spec;
}

function checkReferences(
  { ami, subnet, securityGroups, iamInstanceProfile: profile }: AwsProviderSpec,
  report: Report,
): void {
  if (!ami.id && !ami.filters?.length) report.at('ami').error('needs an id or filters');
  if (ami.arn) report.at('ami', 'arn').warn('has no effect; use id or filters');

  if (subnet?.arn) report.at('subnet', 'arn').warn('has no effect; use id or filters');
  if (!subnet?.id && !subnet?.filters?.length) {
    report.at('subnet').warn('no subnet is named, so the first one in the zone or region is used');
  }

  if (!securityGroups?.length)
    report.at('securityGroups').warn('no security group is named, so a launch will fail');

  if (profile?.arn) report.at('iamInstanceProfile', 'arn').warn('has no effect; use id');
  if (profile?.filters?.length) report.at('iamInstanceProfile', 'filters').warn('has no effect; use id');
  if (!profile?.id) {
    report
      .at('iamInstanceProfile')
      .warn('no instance profile is named, so the node may fail to join the cluster');
  }
}

function checkTenancy({ placement }: AwsProviderSpec, { labels }: MachineFacts, report: Report): void {
  const { tenancy, host } = placement;
  if (tenancy === 'host' && hasControlPlaneRole(labels)) {
    report.at('tenancy').error('a control plane Machine cannot have the tenancy host');
  }
  if (!host) return;
  if (tenancy !== 'host') report.at('host').error('needs the tenancy host');

  const at = report.at('host', 'dedicatedHost');
  const { affinity, dedicatedHost } = host;
  if (!dedicatedHost) {
    if (affinity === 'DedicatedHost') at.error('is required with the affinity DedicatedHost');
  } else if (dedicatedHost.allocationStrategy === 'Dynamic') {
    at.at('allocationStrategy').error(
      'Drover does not allocate dedicated hosts; allocate one yourself, and give its id with UserProvided',
    );
  } else if (dedicatedHost.dynamicHostAllocation) {
    at.at('dynamicHostAllocation').error('is only for Dynamic allocation, which Drover does not support');
  } else if (!dedicatedHost.id) {
    at.at('id').error('is required');
  }
}

function checkBlockDevices({ blockDevices = [] }: AwsProviderSpec, report: Report): void {
  let rootSeen = false;
  blockDevices.forEach(({ deviceName, ebs }, index) => {
    if (!ebs) return;
    if (!deviceName && rootSeen) {
      report.at(index, 'deviceName').error('is required, since an earlier entry is already the root device');
    }
    rootSeen ||= !deviceName;

    if (ebs.throughputMib === undefined) return;
    const at = report.at(index, 'ebs', 'throughputMib');
    const { min, max } = GP3_THROUGHPUT;
    if (!ebs.volumeType) at.warn('has no effect without the volumeType gp3');
    else if (ebs.volumeType !== 'gp3') at.error('is only for the volumeType gp3');
    else if (ebs.throughputMib < min || ebs.throughputMib > max) at.error(`must be from ${min} to ${max}`);
  });
}

function checkMarket(
  { marketType, spotMarketOptions, capacityReservationId }: AwsProviderSpec,
  report: Report,
): void {
  if (spotMarketOptions && marketType && marketType !== 'Spot') {
    report.at('marketType').error(`${marketType} cannot be combined with spotMarketOptions`);
  } else if ((spotMarketOptions || marketType === 'Spot') && capacityReservationId) {
    report.at('capacityReservationId').error('a spot instance cannot use a capacity reservation');
  } else if (marketType === 'CapacityBlock' && !capacityReservationId) {
    report.at('capacityReservationId').error('is required with the marketType CapacityBlock');
  }
}
