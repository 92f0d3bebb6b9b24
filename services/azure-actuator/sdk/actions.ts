export type Api = 'compute' | 'network' | 'resources' | 'login' | 'prices';

export const RETAIL_PRICES_PATH = '/api/retail/prices';

export interface Action {
  api: Api;
  /** As the SDKs name it, such as VirtualMachines.CreateOrUpdate. */
  name: string;
  verb: 'get' | 'list' | 'write' | 'delete';
}

const SUBSCRIPTION_LISTS = new Map([
  ['AvailabilitySets', 'ListBySubscription'],
  ['Disks', 'List'],
  ['ResourceSkus', 'List'],
]);

const GROUP_ACTIONS = new Map<string, Omit<Action, 'api'>>([
  ['PUT', { name: 'ResourceGroups.CreateOrUpdate', verb: 'write' }],
  ['DELETE', { name: 'ResourceGroups.Delete', verb: 'delete' }],
]);

/** Reads whose names do not follow from their paths. */
const CHECK_READS: [RegExp, Action][] = [
  [/\/Microsoft\.Authorization\/permissions$/i, { api: 'resources', name: 'Permissions.List', verb: 'list' }],
  [/\/Microsoft\.Compute\/locations\/[^/]+\/usages$/i, { api: 'compute', name: 'Usage.List', verb: 'list' }],
  [/\/Microsoft\.Network\/locations\/[^/]+\/usages$/i, { api: 'network', name: 'Usages.List', verb: 'list' }],
  [
    /\/Microsoft\.Network\/virtualNetworks\/[^/]+\/usages$/i,
    { api: 'network', name: 'VirtualNetworks.ListUsage', verb: 'list' },
  ],
  [
    /\/Microsoft\.Compute\/galleries\/[^/]+\/images\/[^/]+$/i,
    { api: 'compute', name: 'GalleryImages.Get', verb: 'get' },
  ],
];

/** Names a request by its method and path, so that no call site has to. */
export function actionOf(method: string, url: URL): Action {
  if (url.pathname.endsWith(RETAIL_PRICES_PATH))
    return { api: 'prices', name: 'RetailPrices.List', verb: 'list' };
  const [, known] = CHECK_READS.find(([path]) => path.test(url.pathname)) ?? [];
  if (known && method === 'GET') return known;
  const group = /\/subscriptions\/[^/]+\/resourcegroups\/[^/]+(\/resources)?$/i.exec(url.pathname);
  if (group?.[1]) return { api: 'resources', name: 'Resources.ListByResourceGroup', verb: 'list' };
  if (group)
    return { api: 'resources', name: 'ResourceGroups.Get', verb: 'get', ...GROUP_ACTIONS.get(method) };

  const path = /\/subscriptions\/[^/]+(?:\/resourcegroups\/[^/]+)?\/providers\/microsoft\.(\w+)\/(.+)$/i.exec(
    url.pathname,
  );
  if (!path) return { api: 'login', name: method === 'POST' ? 'Token' : 'OpenIdConfiguration', verb: 'get' };

  const api = path[1]?.toLowerCase() === 'network' ? 'network' : 'compute';
  const segments = path[2]?.split('/') ?? [];
  const isList = segments.length % 2 === 1;
  const type = segments.at(isList ? -1 : -2) ?? '';
  if (type === 'versions') return { api, ...imageVersionAction(segments[0], isList) };
  const kind = type === 'skus' ? 'ResourceSkus' : type.charAt(0).toUpperCase() + type.slice(1);
  if (method === 'PUT') return { api, name: `${kind}.CreateOrUpdate`, verb: 'write' };
  if (method === 'DELETE') return { api, name: `${kind}.Delete`, verb: 'delete' };
  if (isList && /\/resourcegroups\//i.test(url.pathname))
    return { api, name: `${kind}.${kind === 'Disks' ? 'ListByResourceGroup' : 'List'}`, verb: 'list' };
  if (isList) return { api, name: `${kind}.${SUBSCRIPTION_LISTS.get(kind) ?? 'ListAll'}`, verb: 'list' };
  return { api, name: `${kind}.Get`, verb: 'get' };
}

function imageVersionAction(root: string | undefined, isList: boolean): Omit<Action, 'api'> {
  const [kind, list] =
    root === 'galleries' ? ['GalleryImageVersions', 'ListByGalleryImage'] : ['VirtualMachineImages', 'List'];
  return isList ? { name: `${kind}.${list}`, verb: 'list' } : { name: `${kind}.Get`, verb: 'get' };
}
