import type { Machine } from '../../../libs/model/machine/state.js';
import type { Grant } from '../../../libs/model/removal/state.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import type { NodeEffect } from '../node/decide.js';
import type { World } from '../shell/decision.js';
import { requestDeletion } from './request.js';

/** For an abortable removal whose successor, if it has one, is ready. The drain follows the deletion. */
export function decideEvacuation(machine: Machine, grant: Grant, { fleet }: World): Decision<NodeEffect> {
  return { events: requestDeletion(machine, grant.reason, fleet) };
}
