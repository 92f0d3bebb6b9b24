import { z } from 'zod';
import type { Catalog } from '../model/catalog.js';
import { createTags } from '../model/create-tags.js';
import { describeInstances } from '../model/describe-instances.js';
import { AwsError } from '../model/errors.js';
import { compileFilters, type Filter } from '../model/filters.js';
import { ACCOUNT_ID } from '../model/ids.js';
import type { InstanceType } from '../model/instance-types.js';
import { terminateInstances } from '../model/terminate.js';
import { type Action, type ActionContext, list, readParams } from './action.js';
import { reservationsXml, stateXml } from './instance-xml.js';
import { from, listing, type Query, queryReader, texts } from './listing.js';
import {
  dhcpOptionsXml,
  groupXml,
  imageXml,
  instanceTypeXml,
  subnetXml,
  volumeXml,
  vpcXml,
  zoneXml,
} from './resource-xml.js';
import { runInstancesAction, tagParam } from './run-instances.js';

const readInstanceQuery = queryReader('InstanceId');
const ownersSchema = z.object({ Owner: texts });
const terminateSchema = z.object({ InstanceId: list(z.string(), 1) });
const createTagsSchema = z.object({ ResourceId: list(z.string(), 1), Tag: list(tagParam, 1) });

export const ec2Actions: Record<string, Action> = {
  RunInstances: runInstancesAction,
  DescribeInstances: {
    empty: { reservationSet: [] },
    run: (context) => {
      const { items, nextToken } = describeInstances(
        context.cloud,
        context.region,
        readInstanceQuery(context),
      );
      return { reservationSet: reservationsXml(items), nextToken };
    },
  },
  TerminateInstances: {
    empty: { instancesSet: [] },
    run: (context) => {
      const { InstanceId } = readParams(terminateSchema, context);
      const instancesSet = terminateInstances(context.cloud, context.region, InstanceId).map((change) => ({
        instanceId: change.id,
        currentState: stateXml(change.current),
        previousState: stateXml(change.previous),
      }));
      return { instancesSet };
    },
  },
  CreateTags: {
    run: (context) => {
      const { ResourceId, Tag } = readParams(createTagsSchema, context);
      createTags(context.cloud, context.region, ResourceId, Tag);
      return { return: true };
    },
  },
  DescribeImages: listing({
    idName: 'ImageId',
    resultName: 'imagesSet',
    find: (context, { ids, filters }) =>
      context.cloud.images.describe(context.region, ids, filters, ownerFilters(context)),
    toXml: imageXml,
  }),
  DescribeVolumes: listing({
    idName: 'VolumeId',
    resultName: 'volumeSet',
    find: from((cloud) => cloud.volumes),
    toXml: volumeXml,
  }),
  DescribeSubnets: listing({
    idName: 'SubnetId',
    resultName: 'subnetSet',
    find: from((cloud) => cloud.network.subnets),
    toXml: subnetXml,
  }),
  DescribeSecurityGroups: listing({
    idName: 'GroupId',
    resultName: 'securityGroupInfo',
    find: from((cloud) => cloud.network.groups),
    toXml: groupXml,
  }),
  DescribeAvailabilityZones: listing({
    idName: 'ZoneName',
    resultName: 'availabilityZoneInfo',
    largestPage: 0,
    find: from((cloud) => cloud.network.zones),
    toXml: zoneXml,
  }),
  DescribeVpcs: listing({
    idName: 'VpcId',
    resultName: 'vpcSet',
    find: from((cloud) => cloud.network.vpcs),
    toXml: vpcXml,
  }),
  DescribeDhcpOptions: listing({
    idName: 'DhcpOptionsId',
    resultName: 'dhcpOptionsSet',
    find: from((cloud) => cloud.network.dhcpOptions),
    toXml: dhcpOptionsXml,
  }),
  DescribeInstanceTypes: listing({
    idName: 'InstanceType',
    resultName: 'instanceTypeSet',
    largestPage: 100,
    find: ({ cloud }, query) => findInstanceTypes(cloud.catalog, query),
    toXml: instanceTypeXml,
  }),
};

function ownerFilters(context: ActionContext): Filter[] {
  const values = readParams(ownersSchema, context).Owner.map((owner) =>
    owner === 'self' ? ACCOUNT_ID : owner,
  );
  return values.length > 0 ? [{ name: 'owner', values }] : [];
}

function findInstanceTypes(catalog: Catalog, { ids: names, filters }: Query): InstanceType[] {
  const unknown = names.filter((name) => !catalog.typeOf(name));
  if (unknown.length > 0) {
    const message = `The following supplied instance types do not exist: [${unknown.join(', ')}]`;
    throw new AwsError('InvalidInstanceType', message);
  }
  const filtered = filters.flatMap(({ name, values }) => (name === 'instance-type' ? values : []));
  const candidates = names.length > 0 ? names : [...catalog.listed().map(({ name }) => name), ...filtered];
  const matches = compileFilters<InstanceType & { tags: [] }>(filters, {
    'instance-type': (type) => type.name,
    'memory-info.size-in-mib': (type) => type.memoryMib,
    'processor-info.supported-architecture': (type) => type.architecture,
    'vcpu-info.default-vcpus': (type) => type.vCpus,
  });
  return [...new Set(candidates)]
    .flatMap((name) => catalog.typeOf(name) ?? [])
    .filter((type) => matches({ ...type, tags: [] }));
}
