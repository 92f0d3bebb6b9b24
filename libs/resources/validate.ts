import { z } from 'zod';
import { CLOUDS } from '../providers/clouds.js';
import { PROVIDERS } from '../providers/provider.js';
import { quote } from '../schema/messages.js';
import { LABEL_VALUE } from '../schema/names.js';
import { read } from '../schema/read.js';
import { Report } from '../schema/report.js';
import { Annotation, MACHINE_FINALIZER } from '../schema/well-known.js';
import { type Json, type JsonObject, objectAt, textAt, withValueAt } from '../util/json.js';
import { clusterAutoscalerSpecSchema, machineAutoscalerSpecSchema } from './autoscalers.js';
import { headroomSpecSchema } from './headroom.js';
import { type Identity, identify } from './identify.js';
import { infrastructureSpecSchema, infrastructureStatusSchema } from './infrastructure.js';
import type { KindName } from './kinds.js';
import { MAX_OBJECT_BYTES } from './limits.js';
import { admitBudgetSpec } from './machine-disruption-budget.js';
import { admitHealthCheckSpec } from './machine-health-check.js';
import type { Admission, AdmissionContext, Manifest } from './manifest.js';
import { admitMetadata, withoutServerFields } from './metadata.js';
import { priceListSpecSchema } from './price-list.js';
import { withStoredDefaults } from './rules/defaulted-fields.js';
import { admitMachineSpec, withClusterLabel } from './rules/machine.js';
import { admitMachineSetSpec } from './rules/machine-set.js';
import { admitNetworkSpec, withNetworkFinalizer } from './rules/network.js';

type AdmitSpec = (
  given: Json | undefined,
  metadata: Manifest['metadata'],
  context: AdmissionContext,
  report: Report,
) => JsonObject | undefined;

const ADMIT_SPEC: Record<KindName, AdmitSpec> = {
  Machine: admitMachineSpec,
  MachineSet: admitMachineSetSpec,
  MachineHealthCheck: (given, metadata, _context, report) => admitHealthCheckSpec(given, metadata, report),
  MachineAutoscaler: (given, _metadata, _context, report) => read(machineAutoscalerSpecSchema, given, report),
  ClusterAutoscaler: (given, _metadata, _context, report) => admitClusterAutoscalerSpec(given, report),
  Infrastructure: (given, _metadata, _context, report) => read(infrastructureSpecSchema, given ?? {}, report),
  Network: admitNetworkSpec,
  MachineDisruptionBudget: (given, _metadata, _context, report) => admitBudgetSpec(given, report),
  Headroom: (given, _metadata, _context, report) => read(headroomSpecSchema, given, report),
  PriceList: (given, _metadata, _context, report) => read(priceListSpecSchema, given, report),
};

const METADATA_DEFAULTS: Record<KindName, typeof withMachineDefaults | null> = {
  Machine: withMachineDefaults,
  MachineSet: null,
  MachineHealthCheck: null,
  MachineDisruptionBudget: null,
  Headroom: null,
  PriceList: null,
  MachineAutoscaler: null,
  ClusterAutoscaler: null,
  Infrastructure: null,
  Network: withNetworkFinalizer,
};

const part = z.unknown().optional();
const topLevel = z.object({ apiVersion: part, kind: part, metadata: part, spec: part, status: part });

/** Defaults, checks and prunes a whole object, as it would be stored. It merges nothing. */
export function validateObject(whole: JsonObject, context: AdmissionContext): Admission {
  const identity = identify(whole);
  if ('errors' in identity) return { warnings: [], errors: identity.errors };

  const object = withoutServerFields(whole);
  const report = new Report(context.strict);
  const withDefaults = () => readManifest(object, identity, context, new Report(false));
  const manifest = fitsSizeLimit(object, report)
    ? readManifest(withStoredDefaults(object, context, withDefaults, report), identity, context, report)
    : undefined;
  const { warnings, errors } = report;
  return errors.length === 0 ? { manifest, warnings, errors } : { warnings, errors };
}

function fitsSizeLimit(object: JsonObject, report: Report): boolean {
  const record = ['metadata', 'annotations', Annotation.lastApplied];
  const own = JSON.stringify(withValueAt(object, record, undefined));
  const largest = Math.max(Buffer.byteLength(own), Buffer.byteLength(textAt(object, ...record)));
  if (largest <= MAX_OBJECT_BYTES) return true;
  report.error(
    `the object is ${Math.ceil(largest / 1024)} KiB as JSON, and the limit is ${MAX_OBJECT_BYTES / 1024} KiB`,
  );
  return false;
}

function readManifest(
  object: JsonObject,
  identity: Identity,
  context: AdmissionContext,
  report: Report,
): Manifest | undefined {
  const { kind, ...names } = identity;
  read(topLevel, object, report);
  const given = admitMetadata(object, identity, context, report.at('metadata'));
  const metadata = given && (METADATA_DEFAULTS[kind]?.(given, context, report) ?? given);

  // The spec is read even after faulty metadata, so that one attempt shows every fault.
  const bare = { ...names, labels: {}, annotations: {}, finalizers: [], ownerReferences: [] };
  const spec = ADMIT_SPEC[kind](object.spec, metadata ?? bare, context, report.at('spec'));
  const status = kind === 'Infrastructure' ? admitInfrastructureStatus(object, report) : undefined;
  return metadata && spec && { kind, metadata, spec, ...(status && { status }) };
}

function withMachineDefaults(
  metadata: Manifest['metadata'],
  context: AdmissionContext,
  report: Report,
): Manifest['metadata'] {
  const { finalizers } = metadata;
  const needsFinalizer = !context.deleting && !finalizers.includes(MACHINE_FINALIZER);
  return {
    ...metadata,
    labels: withClusterLabel(metadata.labels, context, report.at('metadata', 'labels')),
    finalizers: needsFinalizer ? [...finalizers, MACHINE_FINALIZER] : finalizers,
  };
}

function admitClusterAutoscalerSpec(given: Json | undefined, report: Report): JsonObject | undefined {
  const spec = read(clusterAutoscalerSpecSchema, given ?? {}, report);
  spec?.resourceLimits?.gpus?.forEach(({ type }, index) => {
    if (LABEL_VALUE.pattern.test(type)) return;
    report
      .at('resourceLimits', 'gpus', index, 'type')
      .warn(
        `${quote(type)} is not a valid value of the label cluster-api/accelerator, so it matches no Node`,
      );
  });
  return spec;
}

function admitInfrastructureStatus(object: JsonObject, report: Report): JsonObject | undefined {
  const status = read(infrastructureStatusSchema, object.status ?? {}, report.at('status'), {
    scalarsAsText: true,
  });
  for (const provider of PROVIDERS) {
    const inSpec = ['spec', 'platformSpec', provider];
    CLOUDS[provider].checkPlatform(
      objectAt(object, ...inSpec),
      objectAt(status, 'platformStatus', provider),
      {
        spec: report.at(...inSpec),
        status: report.at('status', 'platformStatus', provider),
      },
    );
  }
  return status;
}
