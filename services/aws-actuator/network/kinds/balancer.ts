import {
  CreateLoadBalancerCommand,
  DeleteLoadBalancerCommand,
  DescribeLoadBalancersCommand,
  type DescribeLoadBalancersInput,
  type LoadBalancer,
  SetSubnetsCommand,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { CloudError, ErrorClass } from '../../../../libs/gen/drover/v1/cloud.js';
import { type ResourceSighting, ResourceState } from '../../../../libs/gen/drover/v1/network_actuator.js';
import {
  finished,
  goesWithParent,
  type Handler,
  type Job,
  made,
  readyIf,
  type Subject,
  sighting,
} from '../handler.js';
import { earlierNamesake, type Namesake, ownNamesakes } from '../named-ownership.js';
import { tagsFor } from '../ownership.js';
import { readPages } from '../read-pages.js';

export const loadBalancer: Handler<'LoadBalancer'> = {
  async create(job, token) {
    const { vpc, subnet } = job.request;
    const earlier = await earlierNamesake(job, await namesakesOf(job), { vpcId: job.idOf(vpc), token });
    if (earlier) return earlier;
    const command = new CreateLoadBalancerCommand({
      Name: job.name,
      Type: 'network',
      Scheme: 'internal',
      Subnets: [job.idOf(subnet)],
      Tags: tagsFor(job, token),
    });
    return made(
      () => job.elbv2.send(command),
      ({ LoadBalancers }) => LoadBalancers?.[0] && { ...sight(LoadBalancers[0]), token },
    );
  },
  read: async (job, ids) => ownNamesakes(job, await namesakesOf(job), ids),
  remove: ({ elbv2 }, LoadBalancerArn) =>
    elbv2.send(new DeleteLoadBalancerCommand({ LoadBalancerArn })).then(finished),
};

export const loadBalancerSubnet: Handler<'LoadBalancerSubnet'> = {
  async create(job) {
    const { balancer, subnet, earlierSubnets } = job.request;
    // The call replaces the list. The plan makes up for a stale read, and the read keeps what came later.
    const planned = [...earlierSubnets, subnet].map(job.idOf);
    const Subnets = [...new Set([...planned, ...(await subnetsOf(job))])];
    await job.elbv2.send(new SetSubnetsCommand({ LoadBalancerArn: job.idOf(balancer), Subnets }));
    return subnetSighting(job);
  },
  read: async (job) =>
    (await subnetsOf(job)).includes(job.idOf(job.request.subnet)) ? [subnetSighting(job)] : [],
  remove: goesWithParent,
};

function readBalancers({ elbv2 }: Subject, query: DescribeLoadBalancersInput): Promise<LoadBalancer[]> {
  return readPages(
    (Marker) => elbv2.send(new DescribeLoadBalancersCommand({ ...query, Marker })),
    (page) => page.LoadBalancers,
  );
}

async function namesakesOf(subject: Subject): Promise<Namesake[]> {
  const balancers = await readBalancers(subject, { Names: [subject.name] });
  return balancers.map((balancer) => ({ seen: sight(balancer), vpcId: balancer.VpcId }));
}

function sight({ LoadBalancerArn, State }: LoadBalancer): ResourceSighting {
  if (State?.Code !== 'failed') {
    return sighting(LoadBalancerArn, { state: readyIf(State?.Code?.startsWith('active') === true) });
  }
  const failure = CloudError.fromPartial({
    errorClass: ErrorClass.TRANSIENT,
    code: 'LoadBalancerFailed',
    message: State.Reason || 'AWS gave no reason',
  });
  return sighting(LoadBalancerArn, { state: ResourceState.FAILED, failure, replaceable: true });
}

async function subnetsOf(job: Job<'LoadBalancerSubnet'>): Promise<string[]> {
  const [balancer] = await readBalancers(job, { LoadBalancerArns: [job.idOf(job.request.balancer)] });
  return balancer?.AvailabilityZones?.flatMap(({ SubnetId }) => SubnetId ?? []) ?? [];
}

const subnetSighting = ({ idOf, request }: Job<'LoadBalancerSubnet'>) =>
  sighting(`${idOf(request.balancer)}/${idOf(request.subnet)}`);
