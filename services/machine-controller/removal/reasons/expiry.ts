import { hash } from 'node:crypto';
import { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { maxAgeOf, SetOption } from '../../../../libs/resources/set-options.js';
import type { World } from '../../shell/decision.js';
import { earliest, type Proposer } from '../proposer.js';
import { proposeRenewal, renewableIn, whyNotRenewed } from '../renewal.js';
import { isRetiring, retirementsIn } from '../retirement.js';

/** Shares of the age limit. Machines whose launches lie closer together than `together` count as one launch. */
const SPREAD = { over: 0.05, together: 0.01 };

/** The Machines that are older than their set's `max-age`, after those that the cloud is going to retire. */
export const expiry: Proposer = {
  propose(world) {
    const lapses = world.fleet.machineSets().flatMap((set) => lapsesIn(set, world));
    const retirements = world.fleet.machineSets().map((set) => retirementsIn(set, world));
    return {
      proposals: [
        ...retirements.flatMap(({ proposals }) => proposals),
        ...lapses
          .filter(({ dueAt }) => dueAt <= world.now)
          .sort((a, b) => a.machine.createdAt - b.machine.createdAt)
          .map(({ machine, set, detail }) => proposeRenewal(machine, set, RemovalReason.EXPIRY, detail)),
      ],
      wakeAt: earliest([
        ...lapses.map(({ dueAt }) => dueAt).filter((time) => time > world.now),
        ...retirements.map(({ wakeAt }) => wakeAt),
      ]),
    };
  },
  cause: ({ detail }) => ({ reason: 'expiry', detail }),
  objection(machine, { abortable }, { fleet, now }) {
    if (!abortable) return undefined;
    const set = liveSetOf(machine, fleet);
    const maxAge = set && maxAgeOf(set.annotations);
    const expired = maxAge !== undefined && machine.createdAt + maxAge <= now;
    return whyNotRenewed(set) ?? (expired || isRetiring(machine) ? undefined : 'it is no longer due');
  },
};

export interface Lapse {
  machine: Machine;
  set: MachineSet;
  dueAt: number;
  detail: string;
}

/** When each member is due. Those of one launch are spread out, and none comes before one of an earlier launch. */
export function lapsesIn(set: MachineSet, world: World): Lapse[] {
  const maxAge = maxAgeOf(set.annotations);
  if (maxAge === undefined) return [];
  const detail = `it is older than its set's ${SetOption.maxAge} of ${set.annotations[SetOption.maxAge]}`;
  const members = renewableIn(set, world);
  const ownTime = ({ ref, createdAt }: Machine) =>
    Math.ceil(createdAt + maxAge * (1 + SPREAD.over * fractionOf(ref.uid)));
  let [older, lastOfOlder] = [0, 0];
  return members.map((machine) => {
    const launchBegan = machine.createdAt - maxAge * SPREAD.together;
    for (let each = members[older]; each && each.createdAt < launchBegan; each = members[++older])
      lastOfOlder = Math.max(lastOfOlder, ownTime(each));
    return { machine, set, dueAt: Math.max(ownTime(machine), lastOfOlder), detail };
  });
}

/** From 0 to 1, and the same on every replica. */
const fractionOf = (uid: string) => hash('sha256', uid, 'buffer').readUInt32BE() / 2 ** 32;
