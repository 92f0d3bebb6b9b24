// Whether a kubelet's certificate request is a Machine's. There is no verdict that denies.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import {
  addressesOfType,
  canonicalDnsName,
  canonicalIp,
  internalNamesOf,
} from '../../../libs/model/machine/addresses.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { listOf } from '../../../libs/util/text.js';
import type { World } from '../shell/decision.js';
import {
  CLIENT_SIGNER,
  nodeNameOf,
  type Pkcs10,
  type Refusal,
  SERVING_SIGNER,
  type SigningRequest,
} from './request.js';

const EARLIEST_MS = -10_000;
const LATEST_MS = 2 * 3_600_000;
const NODES = 'system:nodes';
const AUTHENTICATED = 'system:authenticated';

const BOOTSTRAPPERS = [
  {
    user: /^system:serviceaccount:openshift-machine-config-operator:node-bootstrapper$/,
    groups: [
      'system:serviceaccounts:openshift-machine-config-operator',
      'system:serviceaccounts',
      AUTHENTICATED,
    ],
  },
  {
    user: /^system:bootstrap:[a-z0-9]{6}$/,
    groups: ['system:bootstrappers:kubeadm:default-node-token', 'system:bootstrappers', AUTHENTICATED],
  },
];

export interface Approval {
  machine: ObjectRef;
  node: string;
}

export type Verdict = Approval | Refusal;

export function decideCertificate(request: SigningRequest, asked: Pkcs10, world: World): Verdict {
  if (!world.cluster.fresh) return { reason: 'the view of the Nodes is not fresh' };
  if (!nodeNameOf(asked)) return { reason: 'the common name is not system:node:<name>' };
  if (!isExactly(asked.organizations, [NODES])) return { reason: `the organization is not ${NODES} alone` };
  switch (request.spec.signerName) {
    case CLIENT_SIGNER:
      return refuseClient(request, asked) ?? matchNewMachine(request, asked, world);
    case SERVING_SIGNER:
      return refuseServing(request, asked) ?? matchLinkedMachine(asked, world);
    default:
      return { reason: "the signer is not a kubelet's" };
  }
}

function refuseClient({ spec }: SigningRequest, asked: Pkcs10): Refusal | undefined {
  const { username = '', groups = [], usages = [] } = spec;
  if (!BOOTSTRAPPERS.some((each) => each.user.test(username) && isExactly(groups, each.groups)))
    return { reason: `the requester ${username} (groups: ${listOf(groups)}) is not a node bootstrapper` };
  if (asked.dnsNames.length + asked.ips.length > 0)
    return { reason: 'a client certificate takes no alternative names' };
  return refuseUsages(usages, 'client auth');
}

function refuseServing({ spec }: SigningRequest, asked: Pkcs10): Refusal | undefined {
  const { username, groups = [], usages = [] } = spec;
  if (username !== asked.commonName || !groups.includes(NODES) || !groups.includes(AUTHENTICATED))
    return {
      reason: `the requester ${username} (groups: ${listOf(groups)}) is not the Node ${nodeNameOf(asked)}`,
    };
  if (asked.dnsNames.length + asked.ips.length === 0)
    return { reason: 'a serving certificate needs a DNS name or an IP address' };
  return refuseUsages(usages, 'server auth');
}

function refuseUsages(usages: string[], purpose: string): Refusal | undefined {
  const needed = ['digital signature', purpose];
  if (isExactly(usages, needed) || isExactly(usages, [...needed, 'key encipherment'])) return undefined;
  return { reason: `the usages must be ${needed.join(' and ')}, and at most key encipherment besides` };
}

function matchNewMachine({ metadata }: SigningRequest, asked: Pkcs10, { fleet, cluster }: World): Verdict {
  const node = canonicalDnsName(nodeNameOf(asked));
  if (cluster.node(node)) return { reason: `the Node ${node} exists already` };
  const machine = soleHolder(fleet.withInternalName(node), `the InternalDNS address ${node}`);
  if ('reason' in machine) return machine;

  const { name } = machine.ref;
  if (machine.deletion) return { reason: `the Machine ${name} is being deleted` };
  if (machine.failed) return { reason: `the Machine ${name} has failed` };
  if (machine.node) return { reason: `the Machine ${name} has had a Node already` };
  // The VM came about between the seal and the record of it, which a lost answer can put far apart.
  const { vm, createdAt } = machine;
  const earliest = (fleet.launch(vm?.instance.launchId)?.sealedAt ?? createdAt) + EARLIEST_MS;
  // Another manager's VM is older than the Machine, however late Drover first saw it.
  const isForeign = !vm || (vm.takenOver && !vm.instance.launchId);
  const madeAt = Date.parse(metadata.creationTimestamp);
  return madeAt >= earliest && madeAt <= (isForeign ? createdAt : vm.acquiredAt) + LATEST_MS
    ? { machine: machine.ref, node }
    : {
        reason: `the request was not made between 10 s before and 2 h after the launch of the Machine ${name}`,
      };
}

function matchLinkedMachine(asked: Pkcs10, { fleet, cluster }: World): Verdict {
  const node = nodeNameOf(asked);
  // By uid: an earlier Node of this name may have been another Machine's.
  const uid = cluster.node(node)?.metadata.uid;
  const linked = fleet.linkedTo(node).filter((each) => each.node?.exists && each.node.uid === uid);
  const machine = soleHolder(linked, `the Node ${node}`);
  if ('reason' in machine) return machine;

  const names = [
    ...internalNamesOf(machine),
    ...addressesOfType(machine, 'ExternalDNS', 'Hostname').map(canonicalDnsName),
  ];
  const ips = addressesOfType(machine, 'InternalIP', 'ExternalIP').map(canonicalIp);
  const foreign = [
    ...asked.dnsNames.filter((name) => !names.includes(canonicalDnsName(name))),
    ...asked.ips.filter((ip) => !ips.includes(canonicalIp(ip))),
  ];
  return foreign.length === 0
    ? { machine: machine.ref, node }
    : { reason: `the Machine ${machine.ref.name} does not have the address ${listOf(foreign)}` };
}

/** Clouds reuse names and addresses, so a Machine whose VM is gone holds none. */
function soleHolder(machines: Machine[], what: string): Machine | Refusal {
  const holders = machines.filter(({ vm }) => vm && !isGone(vm));
  if (holders.length > 1)
    return { reason: `the Machines ${listOf(holders.map(({ ref }) => ref.name))} share ${what}` };
  return holders[0] ?? { reason: `no Machine has ${what}` };
}

function isExactly(given: string[], wanted: string[]): boolean {
  return given.length === wanted.length && wanted.every((each) => given.includes(each));
}
