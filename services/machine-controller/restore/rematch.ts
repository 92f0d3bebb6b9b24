// A Machine that had no VM when the backup was taken may have got one since. It must not get a second (P3).
import type { Sightings } from '../../../libs/gen/drover/v1/actuator.js';
import type { Account, Instance } from '../../../libs/gen/drover/v1/cloud.js';
import { LaunchOutcome } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { type Launch, slotOf } from '../../../libs/model/launch/state.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { isEnding } from '../launch/sweep.js';
import type { World } from '../shell/decision.js';
import { everySighting, type Sighted } from '../strays/decide.js';

export interface VmMatch {
  machine: Machine;
  instance: Instance;
  region: string;
  /** The instance is from the open launch that the Machine is in, and comes through that launch's record. */
  ofOwnLaunch: boolean;
}

export interface Matching {
  matches: VmMatch[];
  /** The Machines that will be launched. */
  waiting: Machine[];
  /** Instances from launches that the log does not know, which nothing ties to any Machine. */
  nameless: Instance[];
}

export function matchVms(account: Account, seen: Sightings, fleet: Fleet): Matching {
  const unheld = everySighting(seen)
    .filter(({ instance }) => instance.launchId !== '' && !isEnding(instance))
    .filter(({ instance: { providerId } }) => !fleet.holderOf(providerId) && !fleet.wasReleased(providerId))
    .sort((a, b) => (a.instance.id < b.instance.id ? -1 : 1));
  const unknown = new Set(unheld.filter(({ instance }) => !fleet.launch(instance.launchId)));
  const matches: VmMatch[] = [];

  /** Gives the Machines that are still without. */
  const pair = (machines: Machine[], among: Set<Sighted>, fits: typeof isInOwnSlot, ofOwnLaunch = false) =>
    machines.filter((machine) => {
      const found = [...among].find((sighting) => fits(machine, sighting, fleet));
      if (!found) return true;
      among.delete(found);
      matches.push({ machine, instance: found.instance, region: account.region, ofOwnLaunch });
      return false;
    });

  const empty = fleet
    .machines()
    .filter((machine) => !machine.vm && !machine.failed && !slotIsFilled(machine, fleet))
    .filter((machine) => accountKey(accountOf(machine)) === accountKey(account));
  const wanting = pair(empty, new Set(unheld), isInOwnSlot, true).filter(({ deletion }) => !deletion);
  const waiting = pair(pair(wanting, unknown, wasMadeFor), unknown, isFromClaim);
  return { matches, waiting, nameless: [...unknown].filter(isNameless).map(({ instance }) => instance) };
}

function isInOwnSlot({ ref, claim }: Machine, { instance }: Sighted, fleet: Fleet): boolean {
  const launch = instance.launchId === claim ? fleet.launch(claim) : undefined;
  return launch !== undefined && !launch.closed && slotOf(launch, ref) === instance.launchIndex;
}

function wasMadeFor({ ref }: Machine, { machineUid, name }: Sighted): boolean {
  return machineUid ? machineUid === ref.uid : name === ref.name;
}

/** The order in which that launch was sealed is lost, but all of its instances are alike. */
function isFromClaim({ claim }: Machine, sighting: Sighted): boolean {
  return isNameless(sighting) && sighting.instance.launchId === claim;
}

const isNameless = ({ name, machineUid }: Sighted) => !name && !machineUid;

function slotIsFilled({ ref, claim }: Machine, fleet: Fleet): boolean {
  const launch = fleet.launch(claim);
  return launch?.slots[slotOf(launch, ref)] !== undefined;
}

/** A launch that may yet be the only source of some member's VM stays open: its token makes that safe. */
export function settleLaunch(launch: Launch, matches: VmMatch[]): DomainEvent[] {
  if (launch.closed) return [];
  const ofMembers = matches.filter(({ machine }) => slotOf(launch, machine.ref) >= 0);
  const instances = ofMembers
    .filter(({ ofOwnLaunch, instance }) => ofOwnLaunch && !launch.slots[instance.launchIndex])
    .map(({ instance }) => instance);
  const filled = instances.length > 0 ? [event('slotsFilled', { instances })] : [];
  if (instances.length + Object.keys(launch.slots).length === launch.members.length)
    return [...filled, event('launchClosed', { outcome: LaunchOutcome.LAUNCHED })];
  const superseded = ofMembers.some(({ ofOwnLaunch }) => !ofOwnLaunch);
  return superseded ? [...filled, event('launchClosed', { outcome: LaunchOutcome.ABANDONED })] : filled;
}

/** Damage can take a Machine's claim, and leave the launch that was sealed with it. */
function mayStillGive(launch: Launch, { ref }: Machine): boolean {
  const slot = slotOf(launch, ref);
  return slot >= 0 && (!launch.closed || launch.slots[slot] !== undefined);
}

export function settleMachine(machine: Machine, match: VmMatch | undefined, world: World): DomainEvent[] {
  const { fleet, now } = world;
  const { claim, vm, deletion } = machine;
  const launch = fleet.launch(claim);
  if (vm || slotIsFilled(machine, fleet) || (launch && !launch.closed)) return [];
  if (match && !deletion && !fleet.holderOf(match.instance.providerId)) {
    const { region, instance } = match;
    return [event('instanceLaunched', { region, instance }), event('lookScheduled', { dueAt: now })];
  }
  const owed = fleet.launches().find((each) => mayStillGive(each, machine));
  if (owed) return [event('launchClaimed', { launchId: owed.ref.name })];
  // The id may have been a token since, for other members or in another order, so it is never sealed again.
  return claim && !launch ? [event('claimReleased', { launchId: claim })] : [];
}
