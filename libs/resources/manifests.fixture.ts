import { Label } from '../schema/well-known.js';
import { type Json, type JsonObject, withValueAt } from '../util/json.js';
import { type AdmissionContext, admitApply } from './admission.js';
import { KINDS, type KindName } from './kinds.js';

export const awsValue = {
  kind: 'AWSMachineProviderConfig',
  ami: { id: 'ami-0123456789abcdef0' },
  instanceType: 'c6i.large',
  placement: { region: 'eu-west-1' },
  subnet: { id: 'subnet-0123456789abcdef0' },
  securityGroups: [{ id: 'sg-0123456789abcdef0' }],
  iamInstanceProfile: { id: 'nodes' },
};

export const azureValue = {
  kind: 'AzureMachineProviderSpec',
  location: 'westeurope',
  osDisk: { diskSizeGB: 64 },
};

export function object(kind: KindName, name: string, spec: JsonObject): JsonObject {
  return { apiVersion: KINDS[kind].apiVersion, kind, metadata: { name }, spec };
}

export function machine(value: JsonObject = awsValue, spec: JsonObject = {}): JsonObject {
  const bare = object('Machine', 'one', { providerSpec: { value }, ...spec });
  return set(bare, 'metadata.labels', { [Label.cluster]: 'herd' });
}

export function machineSet(value: JsonObject = awsValue, spec: JsonObject = {}): JsonObject {
  return object('MachineSet', 'pool', {
    selector: { matchLabels: { pool: 'a' } },
    template: {
      metadata: { labels: { pool: 'a', [Label.cluster]: 'herd' } },
      spec: { providerSpec: { value } },
    },
    ...spec,
  });
}

export function set(target: JsonObject, path: string, value: Json | undefined): JsonObject {
  return withValueAt(target, path.split('.'), value);
}

/** Admits, with each finding as one line. */
export function admit(applied: unknown, context: Partial<AdmissionContext> = {}) {
  const { manifest, warnings, errors } = admitApply(applied, { deleting: false, strict: false, ...context });
  const lines = (findings: typeof errors) =>
    findings.map(
      ({ path, message }) => `${path.join('.').replace(/^.*providerSpec\.value\./, '')}: ${message}`,
    );
  return { manifest, warnings: lines(warnings), errors: lines(errors) };
}

export function admitted(applied: unknown, context: Partial<AdmissionContext> = {}) {
  const { manifest, errors } = admit(applied, context);
  if (!manifest) throw new Error(errors.join('\n'));
  return manifest;
}
