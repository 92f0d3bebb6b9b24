// Defaults apply at creation. An update that leaves such a field unset is refused, or keeps what is stored.

import { cloudOf, providerOf } from '../../providers/clouds.js';
import type { Report } from '../../schema/report.js';
import { fieldNamesAt } from '../../schema/walk.js';
import { Label } from '../../schema/well-known.js';
import {
  isJsonObject,
  type Json,
  type JsonObject,
  jsonEqual,
  objectAt,
  valueAt,
  withoutKeys,
  withValueAt,
} from '../../util/json.js';
import { asObject, lastApplied } from '../apply.js';
import type { KindName } from '../kinds.js';
import type { AdmissionContext, Manifest } from '../manifest.js';
import { omitsUsualSecret } from './usual-secret.js';

/** Where an object holds a Machine's metadata and spec. */
const MACHINE_AT: Record<KindName, string[] | null> = {
  Machine: [],
  MachineSet: ['spec', 'template'],
  MachineHealthCheck: null,
  MachineDisruptionBudget: null,
  Headroom: null,
  PriceList: null,
  MachineAutoscaler: null,
  ClusterAutoscaler: null,
  Infrastructure: null,
  Network: null,
};

const DEFAULTED_ON_EVERY_CLOUD = [['kind'], ['userDataSecret', 'name']];

interface Field {
  path: string[];
  /** Those of a field that is a map. */
  keys: string[];
}

const isBlank = (value: Json | undefined) => (value ?? '') === '';

/** A map with only misspelt keys would get the default too. */
function isUnset(object: JsonObject, { path, keys }: Field): boolean {
  const value = valueAt(object, ...path);
  return keys.length > 0 && isJsonObject(value) ? keys.every((key) => isBlank(value[key])) : isBlank(value);
}

function refuse(report: Report, stored: Json | undefined): void {
  report.error(`is required, since defaults apply only at creation; it is ${JSON.stringify(stored)}`);
}

/**
 * Gives the object with the stored value wherever a default would apply, and reports each such field that
 * the user had given before. `withDefaults` gives what the defaults would make of the object.
 */
export function withStoredDefaults(
  object: JsonObject,
  { current, removes }: AdmissionContext,
  withDefaults: () => Manifest | undefined,
  report: Report,
): JsonObject {
  const root = current && MACHINE_AT[current.kind];
  if (!root) return object;
  const [stored, file] = [asObject(current), lastApplied(current)];
  const valuePath = [...root, 'spec', 'providerSpec', 'value'];
  const [given, held] = [valueAt(object, ...valuePath), objectAt(stored, ...valuePath)];
  const fields: Field[] = [{ path: [...root, 'metadata', 'labels', Label.cluster], keys: [] }];
  let kept = object;
  // A template that moves to another cloud is a new one there.
  if (isJsonObject(given) && (given.kind || held.kind) === held.kind) {
    const { machine, schemas } = cloudOf(held);
    const secret = [...valuePath, 'credentialsSecret'];
    const isDropped = removes?.(secret) || valueAt(file, ...secret) !== undefined;
    if (!isDropped && omitsUsualSecret(providerOf(held), given, held))
      kept = withValueAt(kept, secret, held.credentialsSecret);
    machine.checkUpdate(objectAt(kept, ...valuePath), held, report.at(...valuePath), refuse);
    for (const path of [...DEFAULTED_ON_EVERY_CLOUD, ...machine.defaultedFields])
      fields.push({ path: [...valuePath, ...path], keys: fieldNamesAt(schemas.providerSpec, path) });
  }

  const unset = fields.filter((field) => isUnset(object, field) && !isUnset(stored, field));
  if (unset.length === 0) return kept;

  // Without the last file, only a value that equals the default can have come from it.
  const defaulted = file.spec ? undefined : withDefaults();
  const wasGiven = (field: Field) =>
    file.spec
      ? !isUnset(file, field)
      : defaulted && !jsonEqual(valueAt(defaulted, ...field.path), valueAt(stored, ...field.path));
  for (const field of unset) {
    const { path, keys } = field;
    const value = valueAt(stored, ...path);
    if (removes?.(path) || (wasGiven(field) ?? true)) refuse(report.at(...path), value);
    // Unknown keys stay, so that validation names them.
    const unknown = withoutKeys(objectAt(object, ...path), keys);
    kept = withValueAt(kept, path, isJsonObject(value) ? { ...unknown, ...value } : value);
  }
  return kept;
}
