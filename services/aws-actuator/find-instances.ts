import type { Instance as Ec2Instance } from '@aws-sdk/client-ec2';
import { DescribeInstancesCommand, type DescribeInstancesRequest, type EC2Client } from '@aws-sdk/client-ec2';
import { chunks } from '../../libs/util/collections.js';
import { noteOwner } from './account/identity.js';
import { REASONS } from './reasons.js';
import { literal, MAX_FILTER_VALUES, readAll } from './sdk/look-up.js';

const PAGE_SIZE = 1000;

/** With the owner of its reservation. */
export type OwnedInstance = Ec2Instance & { OwnerId?: string };

/** A complete read of the instances for which the filter has one of the values. */
export async function instancesWhere(
  ec2: EC2Client,
  filter: string,
  values: string[],
  failureReason: string = REASONS.read,
): Promise<OwnedInstance[]> {
  const byId = new Map<string | undefined, OwnedInstance>();
  for (const chunk of chunks([...new Set(values)], MAX_FILTER_VALUES)) {
    const query = { Filters: [{ Name: filter, Values: chunk.map(literal) }], MaxResults: PAGE_SIZE };
    for (const instance of await readInstances(ec2, query, failureReason))
      byId.set(instance.InstanceId, instance);
  }
  return [...byId.values()];
}

export async function readInstances(
  ec2: EC2Client,
  query: DescribeInstancesRequest,
  failureReason: string,
): Promise<OwnedInstance[]> {
  const instances = await readAll({
    failureReason,
    send: (NextToken) => ec2.send(new DescribeInstancesCommand({ ...query, NextToken })),
    itemsOf: (page) =>
      page.Reservations?.flatMap(({ Instances = [], OwnerId }) =>
        Instances.map((each) => ({ ...each, OwnerId })),
      ),
  });
  noteOwner(ec2, instances[0]?.OwnerId);
  return instances;
}
