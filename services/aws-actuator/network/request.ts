import { z } from 'zod';
import { UserError } from '../../../libs/util/errors.js';

const text = z.string();
/** Of another resource of the plan, whose id the call is given. */
const key = z.string();
const port = z.int();
const tags = z.array(z.tuple([text, text]));

const shape = <Kind extends string, Fields extends z.ZodRawShape>(kind: Kind, fields: Fields) =>
  z.object({ kind: z.literal(kind), ...fields });

const requestSchema = z.discriminatedUnion('kind', [
  shape('Vpc', { cidr: text, tags }),
  shape('VpcDnsHostnames', { vpc: key }),
  shape('InternetGateway', { tags }),
  shape('GatewayAttachment', { vpc: key, gateway: key }),
  shape('Subnet', { vpc: key, zone: text, cidr: text, tags }),
  shape('ElasticIp', { tags }),
  shape('NatGateway', { subnet: key, address: key, tags }),
  shape('RouteTable', { vpc: key, tags }),
  shape('Route', { table: key, destination: text, via: z.enum(['GatewayId', 'NatGatewayId']), gateway: key }),
  shape('RouteTableAssociation', { table: key, subnet: key }),
  shape('SecurityGroup', { vpc: key, description: text, tags }),
  shape('SecurityGroupRule', {
    group: key,
    protocol: text,
    ports: z.tuple([port, port]).optional(),
    /** Without it, the source is the group itself. */
    cidr: text.optional(),
    tags,
  }),
  shape('LoadBalancer', { vpc: key, subnet: key, tags }),
  shape('LoadBalancerSubnet', { balancer: key, subnet: key, earlierSubnets: z.array(key) }),
  shape('TargetGroup', { vpc: key, port, healthPath: text, tags }),
  shape('Listener', { balancer: key, group: key, port, tags }),
  shape('HostedZone', { vpc: key, region: text }),
  shape('HostedZoneTags', { zone: key, tags }),
  shape('DnsRecord', { zone: key, balancer: key, balancerName: text }),
]);

/** A planned resource's request, as the log stores it. Networks outlive an upgrade, so only add to it. */
export type ResourceRequest = z.infer<typeof requestSchema>;
export type Kind = ResourceRequest['kind'];
export type RequestOf<K extends Kind> = Extract<ResourceRequest, { kind: K }>;
export type TagList = z.infer<typeof tags>;

export function parseRequest(requestJson: string): ResourceRequest {
  try {
    return requestSchema.parse(JSON.parse(requestJson));
  } catch {
    throw new UserError('request_json is not a request that PlanNetwork gave');
  }
}
