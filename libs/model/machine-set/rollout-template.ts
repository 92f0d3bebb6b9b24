// Whether a Machine's VM is the one that its set's template would give.

import { createHash } from 'node:crypto';
import type { MachineRules } from '../../providers/cloud.js';
import { cloudOf } from '../../providers/clouds.js';
import { isProtected } from '../../resources/guards.js';
import { asksForRelease, SetOption } from '../../resources/set-options.js';
import { canonicalJson, isJsonObject, type Json, type JsonObject, withoutKeys } from '../../util/json.js';
import type { Machine } from '../machine/state.js';
import { chosenTypeOf, withInstanceType } from './chosen-size.js';
import type { MachineSet } from './state.js';

/** A change to these needs no new VM. */
const NOT_OF_THE_VM = ['apiVersion', 'metadata', 'credentialsSecret', 'tags'];

/** Specs are immutable and shared, so each is hashed once. */
const digests = new WeakMap<JsonObject, string>();

/** Changes when the set's Machines need new VMs. */
export function templateKeyOf({ spec: { template } }: MachineSet): string {
  return `${vmDigest(template.spec.providerSpec.value)}/${template.metadata?.annotations?.[SetOption.revision] ?? ''}`;
}

type Member = Pick<Machine, 'annotations'> & { spec: Pick<Machine['spec'], 'providerSpec'> };
type Templated = { spec: Pick<MachineSet['spec'], 'template'> };

/** A protected Machine keeps its place, so a rollout launches no successor for it and ends without it. */
export function isOutdated(machine: Member, set: Templated): boolean {
  return !isProtected(machine.annotations) && differsFromTemplate(machine, set);
}

/** One that is about to be handed back is not the rollout's to delete. */
export function differsFromTemplate(machine: Member, { spec: { template } }: Templated): boolean {
  if (asksForRelease(machine.annotations)) return false;
  const revision = template.metadata?.annotations?.[SetOption.revision];
  const { value } = template.spec.providerSpec;
  const chosen = chosenTypeOf(machine);
  return (
    (Boolean(revision) && machine.annotations[SetOption.revision] !== revision) ||
    vmDigest(machine.spec.providerSpec.value) !== vmDigest(chosen ? withInstanceType(value, chosen) : value)
  );
}

function vmDigest(providerSpec: JsonObject): string {
  const known = digests.get(providerSpec);
  if (known) return known;
  const text = canonicalJson(
    essenceOf(withoutKeys(providerSpec, NOT_OF_THE_VM), '', cloudOf(providerSpec).machine.drift),
  );
  const digest = createHash('sha256').update(text).digest('base64url');
  digests.set(providerSpec, digest);
  return digest;
}

/** One form for all the ways to write a value. Undefined for one that means "unset". */
function essenceOf(value: Json | undefined, field: string, drift: MachineRules['drift']): Json | undefined {
  if (Array.isArray(value)) {
    const items = value.map((item) => essenceOf(item, '', drift)).filter((item) => item !== undefined);
    return items.length > 0
      ? items.sort((a, b) => (canonicalJson(a) < canonicalJson(b) ? -1 : 1))
      : undefined;
  }
  if (isJsonObject(value)) {
    const fields = Object.entries(value)
      .map(([key, child]) => [key, essenceOf(child, key, drift)] as const)
      .filter(([, child]) => child !== undefined);
    return fields.length > 0 || drift.setWhenEmpty.includes(field) ? Object.fromEntries(fields) : undefined;
  }
  if (value === false) return drift.unsetWhenFalse.includes(field) ? undefined : value;
  if (!value) return value === 0 && drift.setWhenEmpty.includes(field) ? value : undefined;
  return typeof value === 'string' && drift.caseless.includes(field) ? value.toLowerCase() : value;
}
