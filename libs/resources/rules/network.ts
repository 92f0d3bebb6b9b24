import { CLOUDS } from '../../providers/clouds.js';
import { read } from '../../schema/read.js';
import { Report } from '../../schema/report.js';
import { type Json, type JsonObject, textAt } from '../../util/json.js';
import { addressText, overlap, rangeOf } from '../cidr.js';
import type { AdmissionContext, Manifest } from '../manifest.js';
import {
  cloudPartOf,
  NETWORK_FINALIZER,
  NetworkAnnotation,
  type NetworkFacts,
  type NetworkSpec,
  networkSpecSchema,
} from '../network.js';
import { omitsUsualSecret, withUsualSecret } from './usual-secret.js';

/** OpenShift's limit for a cluster id. With a suffix, it still fits a load balancer's 32 characters. */
const MAX_NAME_LENGTH = 27;

const LONGEST_PREFIX = 24;
const RESERVED_RANGES = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '224.0.0.0/3'];

export function admitNetworkSpec(
  given: Json | undefined,
  metadata: Manifest['metadata'],
  context: AdmissionContext & NetworkFacts,
  report: Report,
): JsonObject | undefined {
  const current = context.current?.spec as NetworkSpec | undefined;
  const written = read(networkSpecSchema, given, report);
  const spec = written && withSecret(written, metadata.namespace, context);
  if (!current) checkName(metadata, spec, new Report(context.strict, report.errors, report.warnings));
  if (!spec) return undefined;
  if (!current) {
    checkCidr(spec, report.at('cidr'));
    return spec;
  }
  const [{ provider, rules, own, zones }, held] = [cloudPartOf(spec), cloudPartOf(current)];
  if (provider !== held.provider) {
    report.error(`a Network stays in its cloud, which is ${held.provider}`);
    return undefined;
  }
  for (const path of [
    ['cidr'],
    ['credentialsSecret', 'name'],
    ...rules.fixedFields.map((field) => [provider, field]),
  ]) {
    const stored = textAt(current, ...path);
    if (textAt(spec, ...path) === stored) continue;
    report.at(...path).error(`cannot change; it is ${stored || 'unset'}, and a Network can only gain zones`);
  }
  if (!own.zones) return spec;
  return {
    ...spec,
    [provider]: { ...own, zones: extendZones(held.zones, zones, context, report.at(provider, 'zones')) },
  };
}

function withSecret(written: NetworkSpec, namespace: string, context: AdmissionContext): NetworkSpec {
  const { provider, rules } = cloudPartOf(written);
  const stored = context.current?.spec;
  if (rules.defaultSecret) return { credentialsSecret: { name: rules.defaultSecret }, ...written };
  if (!stored) return withUsualSecret(written, provider, namespace, context);
  return omitsUsualSecret(provider, written, stored)
    ? { ...written, credentialsSecret: (stored as NetworkSpec).credentialsSecret }
    : written;
}

/** Without its finalizer a Network would vanish and leave its gateways, so no edit takes it off. */
export function withNetworkFinalizer(
  metadata: Manifest['metadata'],
  { current, deleting }: AdmissionContext,
  report: Report,
): Manifest['metadata'] {
  const finished = deleting && !current?.metadata.finalizers.includes(NETWORK_FINALIZER);
  if (finished || metadata.finalizers.includes(NETWORK_FINALIZER)) return metadata;
  if (deleting) {
    report
      .at('metadata', 'finalizers')
      .warn(
        `${NETWORK_FINALIZER} stays; to leave the cloud's resources behind, set the annotation ${NetworkAnnotation.abandon} to "true"`,
      );
  }
  return { ...metadata, finalizers: [...metadata.finalizers, NETWORK_FINALIZER] };
}

function checkName({ name }: Manifest['metadata'], spec: NetworkSpec | undefined, root: Report): void {
  const report = root.at('metadata', 'name');
  const part = spec && cloudPartOf(spec);
  const fault = part?.rules.faultInName?.(name, part.own);
  if (!name) report.error('is required, since Machines find a Network by its name');
  else if (name.length > MAX_NAME_LENGTH || name.includes('.'))
    report.error(
      `must be at most ${MAX_NAME_LENGTH} characters with no ".", since it starts every resource's name`,
    );
  else if (fault) report.error(fault);
}

function checkCidr(spec: NetworkSpec, report: Report): void {
  const { cidr } = spec;
  const { title, network } = CLOUDS[cloudPartOf(spec).provider];
  const { shortestPrefix, reservedRanges } = network;
  const range = rangeOf(cidr);
  const canonical = `${addressText(range.first)}/${range.prefix}`;
  const clash = [...reservedRanges, ...RESERVED_RANGES].find((each) => overlap(rangeOf(each), range));
  if (range.prefix < shortestPrefix || range.prefix > LONGEST_PREFIX)
    report.error(`must be a /${shortestPrefix} to /${LONGEST_PREFIX} on ${title}`);
  else if (canonical !== cidr) report.error(`must start at the first address of its range, as ${canonical}`);
  else if (clash) report.error(`overlaps ${clash}, which the cloud reserves`);
}

/** A zone's subnets follow from its index, so the stored order stays and new zones go last. */
function extendZones(
  stored: string[],
  given: string[],
  { deleting, rejectedZones = [] }: AdmissionContext & NetworkFacts,
  report: Report,
): string[] {
  const dropped = stored.filter((zone) => !given.includes(zone) && !rejectedZones.includes(zone));
  const added = given.filter((zone) => !stored.includes(zone));
  if (dropped.length > 0) report.error(`cannot lose ${dropped.join(', ')}; a Network can only gain zones`);
  if (deleting && added.length > 0) report.error('cannot gain a zone while the Network is being deleted');
  return [...stored.filter((zone) => given.includes(zone)), ...added];
}
