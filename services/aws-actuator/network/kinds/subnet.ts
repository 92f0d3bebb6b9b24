import {
  CreateSubnetCommand,
  DeleteSubnetCommand,
  DescribeSubnetsCommand,
  type Subnet,
} from '@aws-sdk/client-ec2';
import { allFinished } from '../../../../libs/cloud-call/failure.js';
import { overlap, rangeOf } from '../../../../libs/resources/cidr.js';
import { NAME_TAG } from '../../tags.js';
import { finished, type Handler, type Job, made, readyIf, sighting } from '../handler.js';
import { filter, type Listing, ownAmong, readOwn, tagged, tokenOf } from '../ownership.js';
import { readPages } from '../read-pages.js';

const subnets: Listing<Subnet> = {
  idFilter: 'subnet-id',
  list: ({ ec2 }, Filters) =>
    readPages(
      (NextToken) => ec2.send(new DescribeSubnetsCommand({ Filters, NextToken })),
      (page) => page.Subnets,
    ),
  sight: ({ SubnetId, State, Tags }) =>
    sighting(SubnetId, { state: readyIf(State === 'available'), token: tokenOf(Tags) }),
};

export const subnet: Handler<'Subnet'> = {
  async create(job, token) {
    const own = ownAmong(
      job,
      await conflictsOf(job),
      ({ SubnetId, CidrBlock, VpcId }) => `${SubnetId} (${CidrBlock} in ${VpcId}) has its name or its range`,
    );
    if (own) return subnets.sight(own);
    const { vpc, zone, cidr } = job.request;
    const input = { VpcId: job.idOf(vpc), AvailabilityZone: zone, CidrBlock: cidr };
    return made(
      () => job.ec2.send(new CreateSubnetCommand({ ...input, ...tagged(job, 'subnet', token) })),
      ({ Subnet }) => Subnet && { ...subnets.sight(Subnet), token },
    );
  },
  read: (job, ids) => readOwn(job, subnets, ids),
  remove: ({ ec2 }, SubnetId) => ec2.send(new DeleteSubnetCommand({ SubnetId })).then(finished),
};

/** Machines find their subnet by name in the whole region, so a namesake in any VPC is in the way. */
async function conflictsOf(job: Job<'Subnet'>): Promise<Subnet[]> {
  const [namesakes, neighbours] = await allFinished([
    subnets.list(job, [filter(`tag:${NAME_TAG}`, job.name)]),
    subnets.list(job, [filter('vpc-id', job.idOf(job.request.vpc))]),
  ]);
  return [
    ...namesakes,
    ...neighbours.filter(
      ({ CidrBlock }) => CidrBlock && overlap(rangeOf(CidrBlock), rangeOf(job.request.cidr)),
    ),
  ];
}
