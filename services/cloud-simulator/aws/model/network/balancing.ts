import type { LaunchFaults } from '../../../core/gateway.js';
import type { Table } from '../../../core/store.js';
import { AwsError } from '../errors.js';
import { arnOf } from '../ids.js';
import {
  checkBalancerName,
  type Listener,
  type LoadBalancer,
  type TargetGroup,
  type TargetGroupSpec,
} from '../load-balancers.js';
import type { Tags } from '../tags.js';
import type { NetworkParts } from './parts.js';

interface Named {
  region: string;
  name: string;
  tags: Tags;
}

const misconfigured = (message: string) => new AwsError('InvalidConfigurationRequest', message);

/** Creates and deletes network load balancers, target groups and listeners. */
export class Balancing {
  readonly #cloud: NetworkParts;
  /** By subnet: when a balancer in it was last deleted. */
  readonly #vacated: Table<number>;

  constructor(cloud: NetworkParts) {
    this.#cloud = cloud;
    this.#vacated = cloud.world.store.table('aws/vacated-subnet');
  }

  /** With equal settings it gives the balancer that has the name, whatever the tags. */
  createBalancer({ region, name, tags }: Named, subnetIds: string[], faults: LaunchFaults): LoadBalancer {
    checkBalancerName(name);
    const { balancers } = this.#cloud.loadBalancers;
    const place = this.#placeIn(region, subnetIds);
    const holder = balancers
      .all()
      .find((one) => one.region === region && one.name === name && one.type === 'network');
    if (holder && String(holder.subnets?.map(({ id }) => id)) === String(subnetIds)) return holder;
    if (holder) {
      const message = `A load balancer with the same name '${name}' exists, but with different settings`;
      throw new AwsError('DuplicateLoadBalancerName', message);
    }
    const death = faults.die({ ifNamed: true });
    return balancers.write({
      ...{ region, name, tags, ...place, type: 'network', instanceIds: [] },
      arn: this.#newArn(region, `loadbalancer/net/${name}`),
      createdAt: this.#cloud.world.clock.now(),
      failure: death && (death.message ?? 'Simulated failure.'),
    });
  }

  /** Succeeds for one that does not exist. Its interfaces linger in its subnets. */
  deleteBalancer(region: string, arn: string): void {
    const { loadBalancers, world } = this.#cloud;
    const balancer = loadBalancers.balancers.get(arn);
    if (balancer?.region !== region) return;
    for (const group of loadBalancers.groupsOf(balancer))
      loadBalancers.groups.write({ ...group, balancerArn: '' });
    for (const { id } of balancer.subnets ?? []) this.#vacated.set(id, world.clock.now());
    loadBalancers.balancers.remove(arn);
  }

  setSubnets(region: string, arn: string, subnetIds: string[]): LoadBalancer {
    const { loadBalancers } = this.#cloud;
    const balancer = loadBalancers.byArn(region, arn, 'known');
    const place = this.#placeIn(region, subnetIds);
    if (place.vpcId !== balancer.vpcId) throw misconfigured("The subnets must be in the load balancer's VPC");
    return loadBalancers.balancers.write({ ...balancer, ...place });
  }

  usesSubnet(id: string): boolean {
    const { loadBalancers, world } = this.#cloud;
    const lingers =
      (this.#vacated.get(id) ?? Number.NEGATIVE_INFINITY) + world.config.shuttingDownMs > world.clock.now();
    return lingers || loadBalancers.all().some(({ subnets }) => subnets?.some((subnet) => subnet.id === id));
  }

  createGroup(wanted: Named & TargetGroupSpec & { vpcId: string }): TargetGroup {
    const { network, loadBalancers } = this.#cloud;
    const { region, name, vpcId, port, targetType } = wanted;
    checkBalancerName(name, 'target group');
    if (!network.vpcs.known(region, vpcId))
      throw new AwsError('ValidationError', `The VPC ID '${vpcId}' is not found`);
    const holder = loadBalancers.groups.all().find((group) => group.region === region && group.name === name);
    if (holder?.vpcId === vpcId && holder.port === port && holder.targetType === targetType) return holder;
    if (holder) {
      const message = `A target group with the same name '${name}' exists, but with different settings`;
      throw new AwsError('DuplicateTargetGroupName', message);
    }
    const arn = this.#newArn(region, `targetgroup/${name}`);
    return loadBalancers.groups.write({ ...wanted, arn, balancerArn: '', targets: [] });
  }

  deleteGroup(region: string, arn: string): void {
    const { groups } = this.#cloud.loadBalancers;
    const group = groups.get(arn);
    if (group?.region !== region) return;
    if (group.balancerArn) {
      throw new AwsError(
        'ResourceInUse',
        `Target group '${arn}' is currently in use by a listener or a rule`,
      );
    }
    groups.remove(arn);
  }

  createListener(region: string, balancerArn: string, { port, groupArn }: Omit<Listener, 'arn'>): Listener {
    const { loadBalancers } = this.#cloud;
    const balancer = loadBalancers.byArn(region, balancerArn, 'known');
    const group = loadBalancers.group(region, groupArn);
    const { listeners = [] } = balancer;
    const holder = listeners.find((listener) => listener.port === port);
    if (holder?.groupArn === groupArn) return holder;
    if (holder) throw new AwsError('DuplicateListener', 'A listener already exists on this port');
    if (group.vpcId !== balancer.vpcId)
      throw misconfigured("The target group must be in the load balancer's VPC");
    if (group.balancerArn && group.balancerArn !== balancerArn) {
      throw new AwsError(
        'TargetGroupAssociationLimit',
        `Target group '${groupArn}' serves another load balancer`,
      );
    }
    const arn = `${balancerArn.replace(':loadbalancer/', ':listener/')}/${this.#cloud.world.ids.hex(16)}`;
    const listener = { arn, port, groupArn };
    loadBalancers.balancers.write({ ...balancer, listeners: [...listeners, listener] });
    loadBalancers.groups.write({ ...group, balancerArn });
    return listener;
  }

  deleteListener(region: string, arn: string): void {
    const { loadBalancers } = this.#cloud;
    const balancer = loadBalancers
      .all()
      .find((one) => one.listeners?.some((listener) => listener.arn === arn));
    if (balancer?.region !== region)
      throw new AwsError('ListenerNotFound', 'One or more listeners not found');
    const listeners = balancer.listeners?.filter((listener) => listener.arn !== arn) ?? [];
    loadBalancers.balancers.write({ ...balancer, listeners });
    for (const group of loadBalancers.groupsOf(balancer)) {
      if (!listeners.some(({ groupArn }) => groupArn === group.arn))
        loadBalancers.groups.write({ ...group, balancerArn: '' });
    }
  }

  stateOf({ createdAt, failure }: LoadBalancer): 'provisioning' | 'active' | 'failed' {
    const { clock, config } = this.#cloud.world;
    if (createdAt !== undefined && clock.now() < createdAt + config.pendingMs) return 'provisioning';
    return failure === undefined ? 'active' : 'failed';
  }

  #placeIn(region: string, subnetIds: string[]): Pick<LoadBalancer, 'vpcId' | 'subnets'> {
    const subnets = subnetIds.map((id) => {
      const subnet = this.#cloud.network.subnets.known(region, id);
      if (!subnet) throw new AwsError('SubnetNotFound', `The subnet ID '${id}' is not valid`);
      return subnet;
    });
    const [vpcId, otherVpc] = new Set(subnets.map((subnet) => subnet.vpcId));
    if (otherVpc) throw misconfigured('The subnets must all be in one VPC');
    if (new Set(subnets.map(({ zone }) => zone)).size < subnets.length) {
      throw misconfigured(
        'A load balancer cannot be attached to multiple subnets in the same Availability Zone',
      );
    }
    return { vpcId, subnets: subnets.map(({ id, zone }) => ({ id, zone })) };
  }

  #newArn(region: string, path: string): string {
    return arnOf('elasticloadbalancing', region, `${path}/${this.#cloud.world.ids.hex(16)}`);
  }
}
