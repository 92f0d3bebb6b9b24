import {
  DescribeAvailabilityZonesCommand,
  type DescribeAvailabilityZonesResult,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { fault } from '../../../libs/cloud-call/failure.js';
import { invalidInfrastructure } from '../../../libs/cloud-call/inputs.js';
import { ErrorClass, type ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { NetworkPlan } from '../../../libs/gen/drover/v1/network_actuator.js';
import { MAX_ZONES } from '../../../libs/providers/aws/network.js';
import { rangeOf } from '../../../libs/resources/cidr.js';
import { networkSpecSchema } from '../../../libs/resources/network.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { Target } from '../account/accounts.js';
import { accountIdOf } from '../account/identity.js';
import type { AwsPlatform } from '../inputs.js';
import { REASONS } from '../reasons.js';
import { NAME_TAG, sharedTags } from '../tags.js';
import { planApi } from './plan-api.js';
import { planVpc } from './plan-vpc.js';
import type { Layout } from './planned.js';
import { NARROWEST_PREFIX, WIDEST_PREFIX } from './ranges.js';

/** Of AWS's 50, six are Drover's: Name, cluster, role, network, resource and token. */
const MAX_USER_TAGS = 44;
/** Leaves room for the longest suffix within the 32 characters of a balancer's or target group's name. */
const FIT_FOR_BALANCER = /^(?!internal(?:-|$))[a-z0-9][a-z0-9-]{0,26}$/i;

type AwsNetwork = ReturnType<typeof parseSpec>;

const invalid = (why: string) => fault(ErrorClass.INVALID, 'InvalidNetworkSpec', why);

export async function planNetwork(
  target: Target,
  network: ObjectRef,
  specJson: string,
): Promise<NetworkPlan> {
  const spec = parseSpec(specJson);
  check(network.name, spec);
  const layout = layoutOf(network, spec, target.platform);
  const clients = await target.connect();
  await checkZonesExist(clients.ec2, spec);
  const resources = [...planVpc(layout), ...(spec.privateDomain ? planApi(layout, spec.privateDomain) : [])];
  return { resources, accountId: await accountIdOf(clients) };
}

function parseSpec(specJson: string) {
  let json: unknown;
  try {
    json = JSON.parse(specJson);
  } catch (error) {
    throw invalid(`spec: ${messageOf(error)}`);
  }
  const { data, error } = networkSpecSchema.safeParse(json);
  if (data?.aws) return { cidr: data.cidr, ...data.aws };
  const { path = [], message = 'must have aws' } = error?.issues[0] ?? {};
  throw invalid(`${['spec', ...path].join('.')}: ${message}`);
}

function check(clusterId: string, { cidr, zones, privateDomain }: AwsNetwork): void {
  const { prefix } = rangeOf(cidr);
  if (prefix < WIDEST_PREFIX || prefix > NARROWEST_PREFIX) {
    throw invalid(`spec.cidr: must be from /${WIDEST_PREFIX} to /${NARROWEST_PREFIX}`);
  }
  if (zones.length > MAX_ZONES) throw invalid(`spec.aws.zones: must have at most ${MAX_ZONES} zones`);
  if (privateDomain && !FIT_FOR_BALANCER.test(clusterId)) {
    throw invalid(
      'metadata.name: names a load balancer, so it must have at most 27 letters, digits and hyphens, and not begin with "internal-"',
    );
  }
}

function layoutOf({ name: clusterId, uid }: ObjectRef, spec: AwsNetwork, platform: AwsPlatform): Layout {
  const shared = sharedTags({}, platform, clusterId);
  if (shared.length - 1 > MAX_USER_TAGS) {
    throw invalidInfrastructure(`resourceTags: a Network has room for at most ${MAX_USER_TAGS}`);
  }
  const tags: Layout['tags'] = (name, ...more) => [...new Map([[NAME_TAG, name], ...shared, ...more])];
  return { clusterId, uid, cidr: spec.cidr, region: spec.region, zones: spec.zones, tags };
}

/** Before anything is made, since a zone cannot be taken out of a Network again. */
async function checkZonesExist(ec2: EC2Client, { region, zones }: AwsNetwork): Promise<void> {
  const judge = (output: unknown) => {
    const { AvailabilityZones = [] } = output as DescribeAvailabilityZonesResult;
    const unknown = zones.filter((zone) => !AvailabilityZones.some(({ ZoneName }) => ZoneName === zone));
    if (unknown.length === 0) return undefined;
    return fault(ErrorClass.INVALID, 'ZoneNotFound', `${region} has no zone ${unknown.join(', ')}`);
  };
  const command = new DescribeAvailabilityZonesCommand({ ZoneNames: zones });
  await inStep({ failureReason: REASONS.zones, judge }, () => ec2.send(command));
}
