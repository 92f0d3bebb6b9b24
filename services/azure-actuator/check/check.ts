// Looks up all that a providerSpec names, each on its own. Resolve leaves the image and the group to the VM's PUT.

import { callContext } from '../../../libs/cloud-call/call-context.js';
import {
  building,
  checkArchitecture,
  checkOrigin,
  ifReadable,
  type Once,
  type Probes,
  runChecks,
  sharedReads,
} from '../../../libs/cloud-call/checks.js';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import { invalidSpec, parseSpec } from '../../../libs/cloud-call/inputs.js';
import { readUserData, USER_DATA_KEY } from '../../../libs/cloud-call/user-data.js';
import type { Blueprint, Checklists, CheckRequest } from '../../../libs/gen/drover/v1/actuator.js';
import { notChecked } from '../../../libs/providers/aspects.js';
import { azureProviderSpecSchema } from '../../../libs/providers/azure/provider-spec.js';
import { required } from '../../../libs/util/errors.js';
import type { Arm, Target } from '../account/accounts.js';
import { CREDENTIAL_KEYS, type Credentials } from '../account/credentials.js';
import { checkSegments } from '../launch/look-ups.js';
import { natRulesOf } from '../launch/network-bodies.js';
import { checkSizeSuits, groupsOf, sshKeyOf } from '../launch/resolve.js';
import { imageOf } from '../launch/vm-template.js';
import { ifFound, readAll } from '../sdk/calls.js';
import { sizeOf } from '../skus.js';
import { sharedTags } from '../tags.js';
import { attachmentProbes } from './attachments.js';
import { checkImage } from './image.js';
import { checkRights, type Need, needsOfLists, needsOfMachine, needsOfNetwork } from './rights.js';
import { addressesOf, quotasOf } from './room.js';
import { checkCapabilities, checkOffered } from './size.js';

const MAX_CUSTOM_DATA_BYTES = 65_535;

interface Place {
  arm: Arm;
  credentials: Credentials;
  location: string;
  once: Once;
}

export async function check(target: Target, { items }: CheckRequest): Promise<Checklists> {
  const place = {
    arm: await target.connect(),
    credentials: await target.credentials(),
    location: await target.location(),
    once: sharedReads(),
  };
  const { client, tenant, subscription, proof } = place.credentials;
  const secret = required(callContext().account.credentials, 'the secret');
  const rights = (needs: Need[], role: string) => checkRights(place.arm, needs, role, place.once);
  const account: Probes = {
    identity: async () =>
      `the client ${client} of the tenant ${tenant}, by ${'tokenFile' in proof ? 'a federated token' : 'its client secret'}, in the subscription ${subscription}`,
    secret: () => checkOrigin(target.secrets, secret, CREDENTIAL_KEYS),
    ...(items.some(({ blueprint }) => blueprint) && {
      rights: () => rights(needsOfLists(subscription), 'azure-machines'),
    }),
  };
  return runChecks(account, items, ({ blueprint, launched, skipped, networkSpecJson = '' }) => {
    if (!blueprint)
      return { rights: () => rights(needsOfNetwork(subscription, networkSpecJson), 'azure-networks') };
    const spec = parseSpec(azureProviderSpecSchema, blueprint);
    const groups = groupsOf(spec, place.credentials.resourceGroup, target.platform, blueprint.clusterId);
    const needs = needsOfMachine(spec, { subscription, ...groups }, launched);
    return {
      ...(!launched && probesOf(target, place, blueprint, skipped)),
      rights: () => rights(needs, 'azure-machines'),
    };
  });
}

function probesOf(
  target: Target,
  { arm, credentials, location, once }: Place,
  blueprint: Blueprint,
  skipped: string[],
): Probes {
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

  const at = { subscription: credentials.subscription, group };
  const reference = imageOf(spec, at);
  const image = () => once(['image', reference], () => checkImage(target, location, reference));
  const readSize = () => once(['size', spec.vmSize], () => sizeOf(arm, location, spec.vmSize));
  const readSubnet = () =>
    once(['subnet', networkGroup, vnet, subnet], () =>
      ifFound(network.subnets.get(networkGroup, vnet, subnet)),
    );
  const room = { arm, location, subscription: at.subscription, once };

  return {
    image: async () => (await image()).name,
    architecture: () =>
      building(allFinished([image(), readSize()]), async ([found, { capacity }]) => {
        const told = await ifReadable(
          "the image's definition",
          async () => (await found.architecture()) ?? 'x64',
        );
        if (typeof told !== 'string') return told;
        const architectures = [capacity.architecture === 'arm64' ? 'Arm64' : 'x64'];
        return checkArchitecture(told, { name: spec.vmSize, architectures }, ['image', 'vmSize']);
      }),
    async size() {
      const size = await readSize();
      checkOffered(spec, location, size);
      checkSizeSuits(spec, size);
      checkCapabilities(spec, size);
      return `${spec.vmSize}, with ${size.capacity.vcpus} vCPUs and ${size.capacity.memoryMib} MiB`;
    },
    async subnet() {
      await readSubnet();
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
      if (bytes <= MAX_CUSTOM_DATA_BYTES)
        return checkOrigin(target.secrets, { namespace, name }, [USER_DATA_KEY]);
      throw invalidSpec(
        `userDataSecret: ${name} has ${bytes} bytes, and Azure takes at most ${MAX_CUSTOM_DATA_BYTES}`,
      );
    },
    ...attachmentProbes(target, spec, at),
    quota: () => building(readSize(), (size) => quotasOf(room, spec, size)),
    addresses: async () =>
      skipped.includes('subnet')
        ? notChecked('the subnet does not exist yet')
        : building(readSubnet(), () => addressesOf(room, networkGroup, vnet, subnet)),
  };
}
