import { KINDS } from '../../../libs/resources/kinds.js';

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
export const NAMESPACES = core('Namespace', ['get', 'list'], ['ns'], false);
/** Listed only so that kubectl sends the request, and its user reads why it is refused. */
export const SECRETS = core('Secret', ['create'], []);

export const RESOURCES: ResourceType[] = [
  EVENTS,
  NAMESPACES,
  SECRETS,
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
