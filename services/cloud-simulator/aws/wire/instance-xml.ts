import { groupBy } from '../../../../libs/util/collections.js';
import { publicDnsNameOf } from '../model/addresses.js';
import { ACCOUNT_ID } from '../model/ids.js';
import { type InstanceView, privateDnsNameOf, publicIpInUse } from '../model/instance.js';
import { STATE_CODES, type State } from '../model/lifecycle.js';
import type { Tags } from '../model/tags.js';
import type { XmlFields } from './xml.js';

export const stateXml = (state: State): XmlFields => ({ code: STATE_CODES[state], name: state });
export const spotRequestIdOf = (instanceId: string): string => `sir-${instanceId.slice(-8)}`;
export const tagsXml = (tags: Tags): Tags | undefined => (tags.length > 0 ? tags : undefined);

/** The reply to a launch comes before volumes are attached and a public address is given. */
export function reservationsXml(views: InstanceView[], { launchReply = false } = {}): XmlFields[] {
  return [...groupBy(views, ({ reservation }) => reservation.id)].map(([reservationId, members]) => ({
    reservationId,
    ownerId: ACCOUNT_ID,
    groupSet: [],
    instancesSet: members.map((view) => instanceXml(view, launchReply && view.status.state === 'pending')),
  }));
}

function instanceXml(view: InstanceView, early: boolean): XmlFields {
  const { instance, reservation, status } = view;
  const { options } = reservation;
  const launchTime = new Date(reservation.launchedAt).toISOString();
  return {
    instanceId: instance.id,
    imageId: reservation.imageId,
    instanceState: stateXml(status.state),
    stateReason: status.reason && { ...status.reason },
    reason: status.reason?.message ?? '',
    keyName: options.keyName,
    amiLaunchIndex: instance.launchIndex,
    instanceType: reservation.instanceType,
    launchTime,
    placement: {
      availabilityZone: reservation.zone,
      groupName: options.placementGroup ?? '',
      partitionNumber: options.partition,
      tenancy: options.tenancy ?? 'default',
      affinity: options.affinity,
      hostId: options.hostId,
    },
    architecture: reservation.architecture,
    rootDeviceType: 'ebs',
    rootDeviceName: reservation.rootDeviceName,
    instanceLifecycle: options.lifecycle,
    spotInstanceRequestId: options.lifecycle === 'spot' ? spotRequestIdOf(instance.id) : undefined,
    clientToken: reservation.clientToken ?? '',
    capacityReservationId: options.capacityReservationId,
    cpuOptions: options.amdSevSnp && { amdSevSnp: options.amdSevSnp },
    metadataOptions: {
      httpTokens: options.httpTokens ?? 'optional',
      httpProtocolIpv6: options.httpProtocolIpv6,
    },
    tagSet: tagsXml(view.tags),
    ...(status.state === 'terminated' ? DETACHED : attachmentsXml(view, early, launchTime)),
  };
}

const DETACHED = {
  privateDnsName: '',
  dnsName: '',
  groupSet: [],
  blockDeviceMapping: [],
  networkInterfaceSet: [],
};

function attachmentsXml(view: InstanceView, early: boolean, attachTime: string): XmlFields {
  const { instance, reservation } = view;
  const { options, subnetId, vpcId, carrier } = reservation;
  const privateIpAddress = instance.privateIp;
  const privateDnsName = privateDnsNameOf(view);
  const publicIp = early ? undefined : publicIpInUse(view);
  const publicDnsName = publicIp ? publicDnsNameOf(reservation.region, publicIp) : '';
  const association = publicIp && { [carrier ? 'carrierIp' : 'publicIp']: publicIp, publicDnsName };
  const groupSet = reservation.groups.map(({ id, name }) => ({ groupId: id, groupName: name }));
  return {
    privateDnsName,
    dnsName: publicDnsName,
    subnetId,
    vpcId,
    privateIpAddress,
    ipAddress: publicIp,
    ipv6Address: options.primaryIpv6 ? instance.ipv6[0] : undefined,
    groupSet,
    iamInstanceProfile: options.instanceProfile && {
      arn: `arn:aws:iam::${ACCOUNT_ID}:instance-profile/${options.instanceProfile}`,
    },
    privateDnsNameOptions: options.hostnameType && { hostnameType: options.hostnameType },
    blockDeviceMapping: (early ? [] : instance.volumes).map(({ id, deviceName, deleteOnTermination }) => ({
      deviceName,
      ebs: { volumeId: id, status: 'attached', attachTime, deleteOnTermination },
    })),
    networkInterfaceSet: [
      {
        networkInterfaceId: instance.networkInterface.id,
        interfaceType: options.interfaceType ?? 'interface',
        status: 'in-use',
        subnetId,
        vpcId,
        privateIpAddress,
        privateDnsName,
        groupSet,
        association,
        attachment: { deviceIndex: options.deviceIndex ?? 0, status: early ? 'attaching' : 'attached' },
        privateIpAddressesSet: [{ privateIpAddress, privateDnsName, primary: true, association }],
        ipv6AddressesSet: instance.ipv6.map((ipv6Address, index) => ({
          ipv6Address,
          isPrimaryIpv6: index === 0 && options.primaryIpv6 === true,
        })),
      },
    ],
  };
}
