// Looks up all that a providerSpec names, each on its own. Resolve leaves the image and the group to the VM's PUT.
import { type Probes, runChecks } from '../../../libs/cloud-call/checks.js';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import { invalidSpec, parseSpec } from '../../../libs/cloud-call/inputs.js';
import { readUserData } from '../../../libs/cloud-call/user-data.js';
import type { Blueprint, Checklists, CheckRequest_Item } from '../../../libs/gen/drover/v1/actuator.js';
import { azureProviderSpecSchema } from '../../../libs/providers/azure/provider-spec.js';
import type { Arm, Target } from '../account/accounts.js';
import type { Credentials } from '../account/credentials.js';
import { checkSegments } from '../launch/look-ups.js';
import { natRulesOf } from '../launch/network-bodies.js';
import { checkSizeSuits, groupsOf, sshKeyOf } from '../launch/resolve.js';
import { imageOf } from '../launch/vm-template.js';
import { ifFound, readAll } from '../sdk/calls.js';
import { sizeOf } from '../skus.js';
import { sharedTags } from '../tags.js';
import { checkImage } from './image.js';
import { checkCapabilities, checkOffered } from './size.js';

const MAX_CUSTOM_DATA_BYTES = 65_535;

interface Place {
  arm: Arm;
  credentials: Credentials;
  location: string;
}

export async function check(target: Target, items: CheckRequest_Item[]): Promise<Checklists> {
  const place = {
    arm: await target.connect(),
    credentials: await target.credentials(),
    location: await target.location(),
  };
  return runChecks(items, (blueprint) => probesOf(target, place, blueprint));
}

function probesOf(target: Target, { arm, credentials, location }: Place, blueprint: Blueprint): Probes {
  const spec = parseSpec(azureProviderSpecSchema, blueprint);
  const { clusterId, namespace } = blueprint;
  sharedTags(spec.tags, target.platform, clusterId);
  sshKeyOf(spec);
  const { group, networkGroup } = groupsOf(spec, credentials.resourceGroup, target.platform, clusterId);
  const { vnet = '', subnet = '' } = spec;
  checkSegments([group, networkGroup, vnet, subnet]);

  const { network, compute } = arm;
  const eachOf = (
    given: (string | undefined)[],
    kind: { get(group: string, name: string): Promise<unknown> },
  ) => {
    const names = given.flatMap((name) => name || []);
    checkSegments(names);
    const probe = async () => {
      await allFinished(names.map((name) => ifFound(kind.get(group, name))));
      return names.join(', ');
    };
    return names.length > 0 ? probe : undefined;
  };
  const security = eachOf([spec.securityGroup], network.networkSecurityGroups);
  const applications = eachOf(spec.applicationSecurityGroups ?? [], network.applicationSecurityGroups);
  const balancers = eachOf([spec.publicLoadBalancer, spec.internalLoadBalancer], network.loadBalancers);

  return {
    image: () =>
      checkImage(target, location, imageOf(spec, { subscription: credentials.subscription, group })),
    async size() {
      const size = await sizeOf(arm, location, spec.vmSize);
      checkOffered(spec, location, size);
      checkSizeSuits(spec, size);
      checkCapabilities(spec, size);
      return `${spec.vmSize}, with ${size.capacity.vcpus} vCPUs and ${size.capacity.memoryMib} MiB`;
    },
    async subnet() {
      await ifFound(network.subnets.get(networkGroup, vnet, subnet));
      return `${subnet} in ${vnet}`;
    },
    ...(security && { 'security groups': security }),
    ...(applications && { 'application security groups': applications }),
    ...(balancers && {
      async 'load balancers'() {
        const found = await balancers();
        if (spec.natRule === undefined || !spec.publicLoadBalancer) return found;
        const outer = await ifFound(network.loadBalancers.get(group, spec.publicLoadBalancer));
        natRulesOf(spec, outer?.inboundNatRules ?? []);
        return found;
      },
    }),
    // A list in the group needs no permission beyond those of a launch, as a read of the group would.
    async 'resource group'() {
      await readAll(compute.availabilitySets.list(group));
      return group;
    },
    async 'user data'() {
      const { name } = spec.userDataSecret;
      const bytes = Buffer.byteLength(await readUserData(target.secrets, { namespace, name }), 'base64');
      if (bytes <= MAX_CUSTOM_DATA_BYTES) return name;
      throw invalidSpec(
        `userDataSecret: ${name} has ${bytes} bytes, and Azure takes at most ${MAX_CUSTOM_DATA_BYTES}`,
      );
    },
  };
}
