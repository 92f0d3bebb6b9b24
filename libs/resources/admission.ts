import { type JsonObject, nestsDeeperThan } from '../util/json.js';
import { intentOf, mergeIntent, withLastApplied } from './apply.js';
import { identify } from './identify.js';
import { MAX_DEPTH } from './limits.js';
import type { Admission, AdmissionContext } from './manifest.js';
import { validateObject } from './validate.js';

export { identify } from './identify.js';
export type { AdmissionContext } from './manifest.js';

/** Merges a manifest into the current object as `kubectl apply` does, then defaults, validates and prunes. */
export function admitApply(applied: unknown, context: AdmissionContext): Admission {
  const identity = identify(applied);
  if ('errors' in identity) return { warnings: [], errors: identity.errors };
  if (nestsDeeperThan(applied, MAX_DEPTH)) {
    return {
      warnings: [],
      errors: [{ path: [], message: `the object nests more than ${MAX_DEPTH} levels deep` }],
    };
  }

  const intent = intentOf(applied as JsonObject);
  const admission = validateObject(mergeIntent(intent, context.current), context);
  return admission.manifest
    ? { ...admission, manifest: withLastApplied(admission.manifest, intent) }
    : admission;
}
