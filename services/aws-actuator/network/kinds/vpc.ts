import {
  CreateVpcCommand,
  DeleteVpcCommand,
  DescribeVpcAttributeCommand,
  DescribeVpcsCommand,
  ModifyVpcAttributeCommand,
  type Vpc,
} from '@aws-sdk/client-ec2';
import { finished, type Handler, type Job, made, noneIfNotFound, readyIf, sighting } from '../handler.js';
import { type Listing, readOwn, tagged, tokenOf } from '../ownership.js';
import { readPages } from '../read-pages.js';

const vpcs: Listing<Vpc> = {
  idFilter: 'vpc-id',
  list: ({ ec2 }, Filters) =>
    readPages(
      (NextToken) => ec2.send(new DescribeVpcsCommand({ Filters, NextToken })),
      (page) => page.Vpcs,
    ),
  sight: ({ VpcId, State, Tags }) =>
    sighting(VpcId, { state: readyIf(State === 'available'), token: tokenOf(Tags) }),
};

export const vpc: Handler<'Vpc'> = {
  create: (job, token) =>
    made(
      () => job.ec2.send(new CreateVpcCommand({ CidrBlock: job.request.cidr, ...tagged(job, 'vpc', token) })),
      ({ Vpc }) => Vpc && { ...vpcs.sight(Vpc), token },
    ),
  read: (job, ids) => readOwn(job, vpcs, ids),
  remove: ({ ec2 }, VpcId) => ec2.send(new DeleteVpcCommand({ VpcId })).then(finished),
};

/** The other DNS attribute, enableDnsSupport, is on in every new VPC. */
export const vpcDnsHostnames: Handler<'VpcDnsHostnames'> = {
  async create(job) {
    await setHostnames(job, true);
    return hostnamesOf(job);
  },
  async read(job) {
    const VpcId = job.idOf(job.request.vpc);
    const command = new DescribeVpcAttributeCommand({ VpcId, Attribute: 'enableDnsHostnames' });
    const reply = await job.ec2.send(command).catch(noneIfNotFound);
    return reply?.EnableDnsHostnames?.Value ? [hostnamesOf(job)] : [];
  },
  remove: (job) => setHostnames(job, false).then(finished),
};

const hostnamesOf = ({ idOf, request }: Job<'VpcDnsHostnames'>) =>
  sighting(`${idOf(request.vpc)}/dns-hostnames`);

const setHostnames = ({ ec2, idOf, request }: Job<'VpcDnsHostnames'>, Value: boolean) =>
  ec2.send(new ModifyVpcAttributeCommand({ VpcId: idOf(request.vpc), EnableDnsHostnames: { Value } }));
