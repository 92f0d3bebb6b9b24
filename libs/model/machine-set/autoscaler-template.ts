import { createHash } from 'node:crypto';
import { canonicalJson } from '../../util/json.js';
import type { MachineSet } from './state.js';

/** Stored with a back-off or a learned shape, each of which holds only for this template. */
export function templateKeyOf({ spec }: MachineSet): string {
  return createHash('sha256').update(canonicalJson(spec.template.spec)).digest('hex').slice(0, 16);
}
