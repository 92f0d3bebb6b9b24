// A VM that the cloud is going to retire has an expiry date of the cloud's choosing.

import { NoticeKind } from '../../../libs/gen/drover/v1/cloud.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { fitsSet } from '../../../libs/model/queries/membership.js';
import { asksForRelease } from '../../../libs/resources/set-options.js';
import { describeNotice } from '../../../libs/views/notice.js';
import { isSteady } from '../machine-set/decide.js';
import type { World } from '../shell/decision.js';
import { earliest, type Proposals, propose } from './proposer.js';
import { proposeRenewal, renewableIn } from './renewal.js';

/** Too little time is left for a successor to come first, or for the removal to be given up. */
const LAST_CALL_MS = 20 * 60_000;

export const isRetiring = ({ notice }: Machine) => notice?.kind === NoticeKind.RETIREMENT;

export function retirementsIn(set: MachineSet, world: World): Proposals {
  const { fleet, now } = world;
  const retiring = fleet.ownedBy(set.ref.uid).filter((each) => isRetiring(each) && fitsSet(each, set));
  if (retiring.length === 0 || !isSteady(set, fleet)) return { proposals: [] };
  const renewable = new Set(renewableIn(set, world));
  const lastCallOf = ({ notice }: Machine) =>
    notice?.notBefore ? notice.notBefore - LAST_CALL_MS : undefined;
  const proposals = retiring.flatMap((machine) => {
    const detail = machine.notice ? describeNotice(machine.notice) : '';
    if ((lastCallOf(machine) ?? Number.POSITIVE_INFINITY) <= now && !asksForRelease(machine.annotations))
      return propose(machine, RemovalReason.EXPIRY, set.ref, { detail });
    return renewable.has(machine) ? proposeRenewal(machine, set, RemovalReason.EXPIRY, detail) : [];
  });
  return { proposals, wakeAt: earliest(retiring.map(lastCallOf).filter((time = 0) => time > now)) };
}
