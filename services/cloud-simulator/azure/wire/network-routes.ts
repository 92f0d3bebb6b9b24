import { nicBody, parseBody, publicIpBody } from '../model/bodies.js';
import type { AzureCloud } from '../model/cloud.js';
import { notFound, parseId, prefixOf, TYPES } from '../model/ids.js';
import { gatewayOf } from '../model/networks.js';
import { checkNicFree, type Nic, putNic, usersOf } from '../model/nics.js';
import { checkPublicIpFree, type PublicIp, putPublicIp } from '../model/public-ips.js';
import type { LoadBalancer } from '../model/surroundings.js';
import { balancerJson, nicJson, plainJson, publicIpJson } from './network-json.js';
import { requireKnown, routesOf } from './resource-routes.js';
import { type Context, inGroup, named, page, type Route } from './route.js';

const renderBalancer = ({ surroundings, nics }: AzureCloud, balancer: LoadBalancer) =>
  balancerJson(balancer, surroundings.locationOf(parseId(balancer.id)), (id) => usersOf(nics.all(), id));

const balancerPage = (context: Context, wanted: (balancer: LoadBalancer) => boolean) =>
  page(context, context.cloud.surroundings.balancers().filter(wanted), (one) =>
    renderBalancer(context.cloud, one),
  );

const read = (
  action: string,
  place: Pick<Route, 'type' | 'path'>,
  render: (context: Context) => object,
): Route => ({
  action,
  method: 'GET',
  ...place,
  run: (context) => ({ body: render(context) }),
});

export const NETWORK_ROUTES: Route[] = [
  ...routesOf<Nic>({
    sdkName: 'NetworkInterfaces',
    type: TYPES.nic,
    deletion: 'nic-delete',
    rowsOf: ({ nics }) => nics,
    put: (cloud, ref, body, doom) => putNic(cloud, ref, parseBody(nicBody, body), doom),
    checkFree: checkNicFree,
    render: nicJson,
  }),
  ...routesOf<PublicIp>({
    sdkName: 'PublicIPAddresses',
    type: TYPES.publicIp,
    deletion: 'ip-delete',
    rowsOf: ({ publicIps }) => publicIps,
    put: (cloud, ref, body, doom) => putPublicIp(cloud, ref, parseBody(publicIpBody, body), doom),
    checkFree: (cloud, ip) => checkPublicIpFree(ip.id, ip.usedBy ?? gatewayOf(cloud, ip.id)?.id),
    render: (ip, cloud) => publicIpJson(ip, gatewayOf(cloud, ip.id)?.id),
  }),

  read('ApplicationSecurityGroups.Get', named(TYPES.applicationGroup), (context) =>
    plainJson(context.ref, requireKnown(context)),
  ),
  read('LoadBalancers.Get', named(TYPES.loadBalancer), ({ cloud, ref }) => {
    const balancer = cloud.surroundings.balancer(ref);
    if (!balancer) throw notFound(ref);
    return renderBalancer(cloud, balancer);
  }),
  {
    action: 'LoadBalancers.List',
    method: 'GET',
    ...inGroup(TYPES.loadBalancer),
    list: true,
    run: (context) => balancerPage(context, ({ id }) => id.toLowerCase().startsWith(prefixOf(context.scope))),
  },
  {
    action: 'NetworkInterfaceLoadBalancers.List',
    method: 'GET',
    ...named(TYPES.nic, '/loadBalancers'),
    list: true,
    run: (context) => {
      const nic = context.cloud.nics.require(context.ref);
      return balancerPage(context, ({ id, pools }) =>
        pools.some((pool) => usersOf([nic], `${id}/backendAddressPools/${pool}`).length > 0),
      );
    },
  },
];
