import type { Finding } from '../gen/drover/v1/controller.js';
import { quote } from '../schema/messages.js';
import { DNS_LABEL, DNS_SUBDOMAIN, NAME_PREFIX, type Syntax } from '../schema/names.js';
import { Report } from '../schema/report.js';
import { DEFAULT_NAMESPACE } from '../schema/well-known.js';
import { isJsonObject, type JsonObject, textAt, valueAt } from '../util/json.js';
import { findKind, isKindName, KINDS, type KindName } from './kinds.js';

export interface Identity {
  kind: KindName;
  /** Empty for a cluster-scoped kind. */
  namespace: string;
  /** Empty if there is only a generateName. */
  name: string;
  generateName: string;
}

export const SECRET_REFUSAL =
  'Drover stores no Secret, so that none enters its log; put each key in a file DIR/<namespace>/<name>/<key> and start Drover with --secrets-dir DIR, or create the Secret in the attached cluster';

/** Says which object a manifest is about, without judging the rest of it. */
export function identify(applied: unknown): Identity | { errors: Finding[] } {
  const report = new Report(false);
  if (!isJsonObject(applied)) {
    report.error('must be a Kubernetes object: a map with apiVersion, kind and metadata');
    return { errors: report.errors };
  }
  const kind = readKind(applied, report);
  if (!kind) return { errors: report.errors };

  const field = (key: string, syntax: Syntax) => readName(applied, key, syntax, report.at('metadata', key));
  const name = field('name', DNS_SUBDOMAIN);
  const generateName = field('generateName', NAME_PREFIX);
  const namespace = KINDS[kind].namespaced ? field('namespace', DNS_LABEL) || DEFAULT_NAMESPACE : '';
  if (report.errors.length === 0) {
    const only = KINDS[kind].onlyName;
    if (only && name !== only) report.at('metadata', 'name').error(`must be "${only}": there is one ${kind}`);
    else if (!name && !generateName) report.at('metadata', 'name').error('is required');
  }
  return report.errors.length > 0 ? { errors: report.errors } : { kind, namespace, name, generateName };
}

function readKind(applied: JsonObject, report: Report): KindName | undefined {
  const kind = textAt(applied, 'kind');
  if (!isKindName(kind)) {
    report.at('kind').error(whyForeign(kind));
    return undefined;
  }
  const apiVersion = textAt(applied, 'apiVersion');
  if (apiVersion === KINDS[kind].apiVersion) return kind;
  const given = apiVersion ? `, not ${quote(apiVersion)}` : '';
  report.at('apiVersion').error(`must be ${KINDS[kind].apiVersion} for a ${kind}${given}`);
  return undefined;
}

function whyForeign(kind: string): string {
  const known = Object.keys(KINDS).join(', ');
  if (kind === '') return `is required, and must be one of ${known}`;
  if (kind === 'Secret') return SECRET_REFUSAL;
  const meant = findKind(kind);
  if (meant) return `must be spelled ${meant.kind}, not ${quote(kind)}`;
  return `Drover does not manage the kind ${quote(kind)}; it takes ${known}`;
}

function readName(applied: JsonObject, key: string, { pattern, expected }: Syntax, report: Report): string {
  const value = valueAt(applied, 'metadata', key) ?? '';
  if (typeof value !== 'string') report.error('must be text; put the value in quotes');
  else if (value !== '' && !pattern.test(value)) report.error(`must be ${expected}, not ${quote(value)}`);
  else return value;
  return '';
}
