import type { PlannedResource } from '../../../libs/gen/drover/v1/network_actuator.js';
import { NETWORK_TAG, RESOURCE_TAG } from '../tags.js';
import { ingressRule, type Layout, planned, privateSubnetKey, VPC, VPC_DNS } from './planned.js';

const BALANCER = 'load-balancer';
const ZONE = 'hosted-zone';
/** The most that one call to Route 53 may add. */
const TAGS_PER_CALL = 10;

/** The suffixes are those of OpenShift's installer. */
const SERVICES = [
  { label: 'api', suffix: 'aint', port: 6443, healthPath: '/readyz' },
  { label: 'machine-config', suffix: 'sint', port: 22_623, healthPath: '/healthz' },
];

/** The way to the Kubernetes API from inside the VPC. */
export function planApi(layout: Layout, domain: string): PlannedResource[] {
  const { clusterId, region } = layout;
  const balancerName = `${clusterId}-int`;
  return [
    ...planBalancer(layout, balancerName),
    ...SERVICES.flatMap((service) => planService(layout, balancerName, service)),
    planned(ZONE, domain, [VPC, VPC_DNS], { kind: 'HostedZone', vpc: VPC, region }),
    ...planZoneTags(layout, domain),
    planned('dns-record/api-int', `api-int.${domain}`, [ZONE, BALANCER], {
      kind: 'DnsRecord',
      zone: ZONE,
      balancer: BALANCER,
      balancerName,
    }),
  ];
}

/** SetSubnets replaces the whole list, so each further zone waits for the one before it. */
function planBalancer({ zones, tags }: Layout, name: string): PlannedResource[] {
  const keys = zones.map((zone, index) => (index === 0 ? BALANCER : `load-balancer-subnet/${zone}`));
  const subnets = zones.map(privateSubnetKey);
  return subnets.map((subnet, index) => {
    const [key = BALANCER, previous] = [keys[index], keys[index - 1]];
    if (!previous) {
      return planned(key, name, [subnet], { kind: 'LoadBalancer', vpc: VPC, subnet, tags: tags(name) });
    }
    return planned(key, name, [previous, subnet], {
      kind: 'LoadBalancerSubnet',
      balancer: BALANCER,
      subnet,
      earlierSubnets: subnets.slice(0, index),
    });
  });
}

function planService(
  layout: Layout,
  balancerName: string,
  { label, suffix, port, healthPath }: (typeof SERVICES)[number],
): PlannedResource[] {
  const { clusterId, cidr, tags } = layout;
  const [group, groupName] = [`target-group/${label}`, `${clusterId}-${suffix}`];
  const listenerName = `${balancerName}:${port}`;
  return [
    planned(group, groupName, [VPC], {
      kind: 'TargetGroup',
      vpc: VPC,
      port,
      healthPath,
      tags: tags(groupName),
    }),
    planned(`listener/${label}`, listenerName, [BALANCER, group], {
      kind: 'Listener',
      balancer: BALANCER,
      group,
      port,
      tags: tags(listenerName),
    }),
    ingressRule(layout, label, { protocol: 'tcp', ports: [port, port], cidr }),
  ];
}

/** A zone cannot be tagged on create. */
function planZoneTags({ clusterId, uid, tags }: Layout, domain: string): PlannedResource[] {
  const all = tags(`${clusterId}-int`, [NETWORK_TAG, uid], [RESOURCE_TAG, ZONE]);
  return Array.from({ length: Math.ceil(all.length / TAGS_PER_CALL) }, (_, index) =>
    planned(`hosted-zone-tags/${index + 1}`, domain, [ZONE], {
      kind: 'HostedZoneTags',
      zone: ZONE,
      tags: all.slice(index * TAGS_PER_CALL, (index + 1) * TAGS_PER_CALL),
    }),
  );
}
