// Whether quotas and subnets have room for the VMs that are still to come.
import type { Allowance, Check } from '../../../libs/gen/drover/v1/check.js';
import { CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { isGone } from '../../../libs/model/machine/state.js';
import { rightfulOwnerOf } from '../../../libs/model/queries/autoscaler-bounds.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { adoptableBy, liveSetOf } from '../../../libs/model/queries/ownership.js';
import { checkOf, failedWith, passed, warned } from '../../../libs/providers/aspects.js';
import { readNodeGroup } from '../../../libs/resources/node-group.js';

/** In VMs that do not exist yet, since a cloud counts the others as used. */
export interface Demand {
  now: number;
  /** Once the autoscaler has taken a set to its maximum. Never below `now`. */
  atMost: number;
}

export interface Claim extends Demand {
  allowances: Allowance[];
}

export function demandOf(aggregate: Aggregate, fleet: Fleet): Demand {
  if (aggregate.type === 'machine') {
    const { vm, failed, deletion } = aggregate.state;
    const now = Number(!vm && !failed && !deletion && !liveSetOf(aggregate.state, fleet));
    return { now, atMost: now };
  }
  if (aggregate.type !== 'machineSet' || aggregate.state.deletion) return { now: 0, atMost: 0 };
  const set = aggregate.state;
  const held = [...membersOf(fleet, set), ...adoptableBy(set, fleet)].filter(
    ({ vm }) => vm && !isGone(vm),
  ).length;
  const { minReplicas: min = 0, maxReplicas: max = readNodeGroup(set.annotations).bounds?.max ?? 0 } =
    rightfulOwnerOf(set, fleet)?.spec ?? {};
  const size = Math.max(set.spec.replicas ?? 0, min);
  return { now: Math.max(0, size - held), atMost: Math.max(0, size - held, max - held) };
}

/** `claims` are those of every object, this one's included. Sets seldom reach their maxima together, so that only warns. */
export function checkRoom(
  { aspect, key, name, free, perMachine }: Allowance,
  own: Demand,
  claims: Claim[],
): Check {
  const total = (when: keyof Demand) =>
    claims.reduce(
      (sum, claim) =>
        sum + claim[when] * (claim.allowances.find((each) => each.key === key)?.perMachine ?? 0),
      0,
    );
  const room = Math.max(0, free);
  const [now, together] = [total('now'), total('atMost')];
  const alone = now + (own.atMost - own.now) * perMachine;
  const supply = `${room} ${name} are free`;
  const subject = aspect === 'addresses' ? 'addresses' : 'quota';
  const more = subject === 'quota' ? 'Have the quota raised' : 'Use a larger subnet';
  const short = (message: string, remedy: string) => {
    const error = CloudError.create({ errorClass: ErrorClass.QUOTA, code: 'NoRoom', message });
    return checkOf(subject, { ...failedWith(error), remedy });
  };

  if (own.now > 0 && now > room)
    return short(
      `${supply}, and the Machines still to be launched need ${now}`,
      `${more}, or ask for fewer Machines.`,
    );
  if (own.atMost > own.now && alone > room)
    return short(
      `${supply}, and ${alone} are needed for this set to reach its maximum`,
      `${more}, or lower the maximum.`,
    );
  if (own.atMost > own.now && together > room)
    return checkOf(
      subject,
      warned(
        `${supply}, and ${together} are needed for all sets to reach their maxima`,
        `${more}, if they may all grow at once.`,
      ),
    );
  if (perMachine > room)
    return checkOf(
      subject,
      warned(
        `${supply}, and one more Machine needs ${perMachine}`,
        `${more} before the set grows or rolls out.`,
      ),
    );
  return checkOf(subject, passed(own.atMost > 0 ? `${supply}, and at most ${together} are needed` : supply));
}
