// Defaults apply at creation. An update that leaves such a field unset is refused, or keeps what is stored.
import { asObject, lastApplied } from '../apply.js';
import { azureProviderSpecSchema } from '../azure-provider-spec.js';
import {
  isJsonObject,
  type Json,
  type JsonObject,
  jsonEqual,
  listAt,
  textAt,
  valueAt,
  withoutKeys,
  withValueAt,
} from '../json.js';
import type { KindName } from '../kinds.js';
import type { AdmissionContext, Manifest } from '../manifest.js';
import { PROVIDER_SPEC_KINDS } from '../placement.js';
import type { Report } from '../schema/report.js';
import { Label } from '../well-known.js';

/** Where an object holds a Machine's metadata and spec. */
const MACHINE_AT: Partial<Record<KindName, string[]>> = { Machine: [], MachineSet: ['spec', 'template'] };

const COMMON = [['kind'], ['userDataSecret', 'name']];
const DEFAULTED: Record<string, string[][]> = {
  [PROVIDER_SPEC_KINDS.aws]: [...COMMON, ['instanceType'], ['placement', 'region']],
  [PROVIDER_SPEC_KINDS.azure]: [
    ...COMMON,
    ['vmSize'],
    ['location'],
    ['image'],
    ['vnet'],
    ['subnet'],
    ['credentialsSecret', 'name'],
    ['credentialsSecret', 'namespace'],
  ],
};

const IMAGE_KEYS = Object.keys(azureProviderSpecSchema.shape.image.shape);

const isBlank = (value: Json | undefined) => (value ?? '') === '';

/** An image with only misspelt keys would get the default too. */
function isUnset(object: JsonObject, path: string[]): boolean {
  const value = valueAt(object, ...path);
  return path.at(-1) === 'image' && isJsonObject(value)
    ? IMAGE_KEYS.every((key) => isBlank(value[key]))
    : isBlank(value);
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
  const [given, held] = [valueAt(object, ...valuePath), valueAt(stored, ...valuePath)];
  const cloud = textAt(held, 'kind');
  // A template that moves to another cloud is a new one there.
  const sameCloud = isJsonObject(given) && (given.kind || cloud) === cloud;
  if (sameCloud) {
    checkLuns(given, held, report.at(...valuePath, 'dataDisks'));
    if (cloud === PROVIDER_SPEC_KINDS.aws && valueAt(held, 'credentialsSecret') && !given.credentialsSecret)
      report
        .at(...valuePath, 'credentialsSecret')
        .warn("is gone, so the actuator's own credentials apply, which may be of another account");
  }

  const unset = [
    [...root, 'metadata', 'labels', Label.cluster],
    ...(sameCloud ? (DEFAULTED[cloud] ?? []) : []).map((path) => [...valuePath, ...path]),
  ].filter((path) => isUnset(object, path) && !isUnset(stored, path));
  if (unset.length === 0) return object;

  // Without the last file, only a value that equals the default can have come from it.
  const defaulted = file.spec ? undefined : withDefaults();
  const wasGiven = (path: string[]) =>
    file.spec
      ? !isUnset(file, path)
      : defaulted && !jsonEqual(valueAt(defaulted, ...path), valueAt(stored, ...path));
  let kept = object;
  for (const path of unset) {
    const value = valueAt(stored, ...path);
    if (removes?.(path) || (wasGiven(path) ?? true)) refuse(report.at(...path), value);
    const partial = valueAt(object, ...path);
    kept = withValueAt(kept, path, isJsonObject(partial) ? withUnknownKeys(value, partial) : value);
  }
  return kept;
}

/** They stay so that validation names them. */
function withUnknownKeys(image: Json | undefined, given: JsonObject): Json | undefined {
  return isJsonObject(image) ? { ...withoutKeys(given, IMAGE_KEYS), ...image } : image;
}

/** A list is replaced whole, so no merge keeps a disk's lun. */
function checkLuns(given: JsonObject, held: Json | undefined, report: Report): void {
  const luns = new Map(
    listAt(held, 'dataDisks').map((disk) => [textAt(disk, 'nameSuffix'), valueAt(disk, 'lun')]),
  );
  listAt(given, 'dataDisks').forEach((disk, index) => {
    const lun = luns.get(textAt(disk, 'nameSuffix'));
    if (lun && isBlank(valueAt(disk, 'lun'))) refuse(report.at(index, 'lun'), lun);
  });
}
