import {
  AuthorizeSecurityGroupIngressCommand,
  CreateSecurityGroupCommand,
  DeleteSecurityGroupCommand,
  DescribeSecurityGroupsCommand,
  type IpPermission,
  RevokeSecurityGroupIngressCommand,
  type SecurityGroup,
} from '@aws-sdk/client-ec2';
import { allFinished } from '../../../../libs/cloud-call/failure.js';
import { NAME_TAG } from '../../tags.js';
import { finished, type Handler, type Job, made, sighting } from '../handler.js';
import { filter, type Listing, ownAmong, readOwn, tagged, tokenOf } from '../ownership.js';
import { readPages } from '../read-pages.js';

const groups: Listing<SecurityGroup> = {
  idFilter: 'group-id',
  list: ({ ec2 }, Filters) =>
    readPages(
      (NextToken) => ec2.send(new DescribeSecurityGroupsCommand({ Filters, NextToken })),
      (page) => page.SecurityGroups,
    ),
  sight: ({ GroupId, Tags }) => sighting(GroupId, { token: tokenOf(Tags) }),
};

export const securityGroup: Handler<'SecurityGroup'> = {
  async create(job, token) {
    const VpcId = job.idOf(job.request.vpc);
    // A Machine gets every group of the region with this Name tag, and cannot launch with one of another VPC.
    const conflicts = await allFinished([
      groups.list(job, [filter(`tag:${NAME_TAG}`, job.name)]),
      groups.list(job, [filter('vpc-id', VpcId), filter('group-name', job.name)]),
    ]);
    const own = ownAmong(
      job,
      conflicts.flat(),
      (conflict) => `${conflict.GroupId} in ${conflict.VpcId} has its name`,
    );
    if (own) return groups.sight(own);
    const input = { VpcId, GroupName: job.name, Description: job.request.description };
    return made(
      () =>
        job.ec2.send(new CreateSecurityGroupCommand({ ...input, ...tagged(job, 'security-group', token) })),
      ({ GroupId }) => sighting(GroupId, { token }),
    );
  },
  read: (job, ids) => readOwn(job, groups, ids),
  remove: ({ ec2 }, GroupId) => ec2.send(new DeleteSecurityGroupCommand({ GroupId })).then(finished),
};

type RuleJob = Job<'SecurityGroupRule'>;

export const securityGroupRule: Handler<'SecurityGroupRule'> = {
  async create(job, token) {
    const input = { ...ruleOf(job), ...tagged(job, 'security-group-rule', token) };
    await job.ec2.send(new AuthorizeSecurityGroupIngressCommand(input));
    return ruleSighting(job);
  },
  async read(job) {
    const id = job.idOf(job.request.group);
    const found = await groups.list(job, [filter(groups.idFilter, id)]);
    const { IpPermissions = [] } = found.find(({ GroupId }) => GroupId === id) ?? {};
    return IpPermissions.some((permission) => holdsRule(permission, job)) ? [ruleSighting(job)] : [];
  },
  remove: (job) => job.ec2.send(new RevokeSecurityGroupIngressCommand(ruleOf(job))).then(finished),
};

function ruleOf({ idOf, request: { group, protocol, ports, cidr } }: RuleJob) {
  const GroupId = idOf(group);
  const source = cidr ? { IpRanges: [{ CidrIp: cidr }] } : { UserIdGroupPairs: [{ GroupId }] };
  const permission = { IpProtocol: protocol, FromPort: ports?.[0], ToPort: ports?.[1], ...source };
  return { GroupId, IpPermissions: [permission] };
}

/** EC2 lists the rules that differ only in their source as one permission. */
function holdsRule(permission: IpPermission, { idOf, request }: RuleJob): boolean {
  const { IpProtocol, FromPort, ToPort, IpRanges = [], UserIdGroupPairs = [] } = permission;
  const { group, protocol, ports, cidr } = request;
  if (IpProtocol !== protocol || (ports && (FromPort !== ports[0] || ToPort !== ports[1]))) return false;
  return cidr
    ? IpRanges.some(({ CidrIp }) => CidrIp === cidr)
    : UserIdGroupPairs.some(({ GroupId }) => GroupId === idOf(group));
}

function ruleSighting({ idOf, request: { group, protocol, ports, cidr } }: RuleJob) {
  return sighting([idOf(group), protocol, ports?.join(':') ?? 'all', cidr ?? 'self'].join('/'));
}
