import { KINDS } from '../../libs/resources/kinds.js';

export interface ResourceType {
  kind: string;
  apiVersion: string;
  /** Empty for the core group. */
  group: string;
  singular: string;
  plural: string;
  shortNames: string[];
  namespaced: boolean;
  verbs: string[];
  /** The verbs of each, by name. */
  subresources: Record<string, string[]>;
}

function core(kind: string, verbs: string[], shortNames: string[], namespaced = true): ResourceType {
  const singular = kind.toLowerCase();
  const plural = `${singular}s`;
  return {
    kind,
    apiVersion: 'v1',
    group: '',
    singular,
    plural,
    shortNames,
    namespaced,
    verbs,
    subresources: {},
  };
}

export const EVENTS = core('Event', ['get', 'list', 'watch'], ['ev']);
/** kubectl asks for the namespace of an object that it does not find. */
const NAMESPACES = core('Namespace', ['get', 'list'], ['ns'], false);
/** Listed only so that kubectl sends the request, and its user reads why it is refused. */
export const SECRETS = core('Secret', ['create'], []);

function selfReview(kind: string, group: string): ResourceType {
  return { ...core(kind, ['create'], [], false), group, apiVersion: `${group}/v1` };
}

export const ACCESS_REVIEWS = selfReview('SelfSubjectAccessReview', 'authorization.k8s.io');
export const RULES_REVIEWS = selfReview('SelfSubjectRulesReview', 'authorization.k8s.io');
/** Questions that callers ask about themselves. They store nothing. */
export const SELF_REVIEWS = [
  ACCESS_REVIEWS,
  RULES_REVIEWS,
  selfReview('SelfSubjectReview', 'authentication.k8s.io'),
];

export const RESOURCES: ResourceType[] = [
  EVENTS,
  NAMESPACES,
  SECRETS,
  ...SELF_REVIEWS,
  ...Object.values(KINDS).map((info) => ({
    ...info,
    verbs: ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'],
    subresources: {
      status: ['get'],
      ...(info.kind === 'MachineSet' && { scale: ['get', 'patch', 'update'] }),
    },
  })),
];

export const API_VERSIONS = [...new Set(RESOURCES.map(({ apiVersion }) => apiVersion))];

export const versionIn = (apiVersion: string) => apiVersion.slice(apiVersion.indexOf('/') + 1);

export const rootOf = (apiVersion: string) => (apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`);

export const typesIn = (apiVersion: string) => RESOURCES.filter((type) => type.apiVersion === apiVersion);
