// What clients read to learn the API, by path.
import { createHash } from 'node:crypto';
import { KUBERNETES_VERSION } from '../../../libs/programs/kubernetes.js';
import { isKindName, type KindName } from '../../../libs/resources/kinds.js';
import { SCALE } from '../../../libs/resources/scale.js';
import { groupBy } from '../../../libs/util/collections.js';
import { API_VERSIONS, type ResourceType, rootOf, typesIn, versionIn } from '../resources.js';
import { openApiOf } from './openapi.js';
import { swagger } from './swagger.js';

export const OPENAPI_V2 = '/openapi/v2';

/** No kind is in `all`: a `kubectl delete all --all` that was meant for a workload must not end VMs. */
const CATEGORY = 'drover';
const IN_CATEGORY: Record<KindName, boolean> = {
  Machine: true,
  MachineSet: true,
  MachineHealthCheck: true,
  MachineDisruptionBudget: true,
  Headroom: true,
  PriceList: false,
  MachineAutoscaler: true,
  ClusterAutoscaler: false,
  Infrastructure: false,
  Network: false,
};

export function discoveryDocuments(): Map<string, object> {
  const [major, minor] = KUBERNETES_VERSION.split('.');
  const named = API_VERSIONS.filter((apiVersion) => apiVersion !== 'v1');
  const groups = [...groupBy(named, (apiVersion) => apiVersion.split('/')[0])].map(([name, apiVersions]) => {
    const versions = apiVersions
      .sort()
      .map((groupVersion) => ({ groupVersion, version: versionIn(groupVersion) }));
    return { name, versions, preferredVersion: versions[0] };
  });
  return new Map<string, object>([
    ['/version', { major, minor, gitVersion: `v${KUBERNETES_VERSION}.0+drover` }],
    ['/api', { kind: 'APIVersions', versions: ['v1'], serverAddressByClientCIDRs: [] }],
    ['/apis', { kind: 'APIGroupList', apiVersion: 'v1', groups }],
    ...groups.map(
      (group) => [`/apis/${group.name}`, { kind: 'APIGroup', apiVersion: 'v1', ...group }] as const,
    ),
    ...API_VERSIONS.map((apiVersion) => [rootOf(apiVersion), resourceList(apiVersion)] as const),
  ]);
}

/** They are slow to make, and only some clients ask for them. */
export function openApiDocuments(): Map<string, object> {
  const specs = API_VERSIONS.map((apiVersion) => [rootOf(apiVersion), openApiOf(apiVersion)] as const);
  const index = specs.map(([root, spec]) => {
    const hash = createHash('sha256').update(JSON.stringify(spec)).digest('hex');
    return [root.slice(1), { serverRelativeURL: `/openapi/v3${root}?hash=${hash}` }];
  });
  return new Map<string, object>([
    [OPENAPI_V2, swagger()],
    ['/openapi/v3', { paths: Object.fromEntries(index) }],
    ...specs.map(([root, spec]) => [`/openapi/v3${root}`, spec] as const),
  ]);
}

function resourceList(groupVersion: string) {
  const resources = typesIn(groupVersion).flatMap(entriesOf);
  return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion, resources };
}

function entriesOf(type: ResourceType) {
  const { plural, singular, namespaced, kind, verbs, shortNames, subresources } = type;
  const categories = isKindName(kind) && IN_CATEGORY[kind] ? [CATEGORY] : undefined;
  return [
    { name: plural, singularName: singular, namespaced, kind, verbs, shortNames, categories },
    ...Object.entries(subresources).map(([name, verbs]) => ({
      name: `${plural}/${name}`,
      singularName: '',
      namespaced,
      verbs,
      ...(name === 'scale' ? { group: SCALE.group, version: SCALE.version, kind: SCALE.kind } : { kind }),
    })),
  ];
}
