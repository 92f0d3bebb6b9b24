// How a restored log differs from the clouds, and whether that is known well enough to confirm.
import type { ObjectFinding, ReviewRestoreResponse } from '../../../libs/gen/drover/v1/oversight.js';
import { isGoneByAbsence } from '../../../libs/model/machine/absence.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import type { Restore } from '../../../libs/model/oversight/state.js';
import { listOf } from '../../../libs/util/text.js';
import { testimonyOn } from '../node/testimony.js';
import type { World } from '../shell/decision.js';
import { finding, findingKey, inOrder } from '../shell/finding.js';
import type { Inventory } from '../strays/inventory.js';
import { type Matching, matchVms, type VmMatch } from './rematch.js';

type Review = Pick<ReviewRestoreResponse, 'differences' | 'pending' | 'obstacles'> & {
  matches: VmMatch[];
};

export interface Evidence extends Inventory {
  /** The Machines whose instance these reads show to have ended, or cannot find. */
  vmless: Machine[];
  withheld: ObjectFinding[];
}

export function reviewRestore(restore: Restore, evidence: Evidence, world: World): Review {
  const { fleet } = world;
  const { reads, failures, vmless, withheld } = evidence;
  const matchings = reads.map(({ account, seen }) => matchVms(account, seen, fleet));
  const matches = matchings.flatMap((matching) => matching.matches);
  const found = new Set(matches.map(({ instance }) => instance.id));
  const needless = new Set(matches.map(({ machine }) => findingKey(finding('launch', machine.ref, ''))));

  const knownGone = fleet.machines().filter(({ vm }) => vm && isGone(vm));
  const differences = [
    ...[...knownGone, ...vmless].map((machine) => findingOnVm(machine, world)),
    ...matches.map(({ machine, instance }) =>
      finding('vm-found', machine.ref, `${instance.id} was launched for it, and it takes that`),
    ),
    ...reads
      .flatMap(({ strays }) => strays)
      .filter(({ id, released }) => !released && !found.has(id))
      .map(({ kind, id, name }) =>
        finding(
          'stray',
          { kind, namespace: '', name: id },
          `${name || 'It'} has no Machine, and is left alone`,
        ),
      ),
  ];
  return {
    matches,
    differences: inOrder([...new Map(differences.map((each) => [findingKey(each), each])).values()]),
    pending: withheld.filter((each) => !needless.has(findingKey(each))),
    obstacles: [
      ...failures.filter(({ listing }) => listing.inUse).map(({ message }) => message),
      ...matchings.flatMap(ambiguity),
      ...prematurity(restore, matchings, world),
    ],
  };
}

function findingOnVm(machine: Machine, world: World): ObjectFinding {
  const { ref, vm } = machine;
  const testimony = testimonyOn(machine, world);
  const ended = vm && isGone(vm) && !isGoneByAbsence(machine);
  return testimony.type === 'live' && !ended
    ? finding(
        'vm-denied',
        ref,
        `no read shows ${vm?.instance.id} running, but its Node ${testimony.node} reports in`,
      )
    : finding('vm-gone', ref, `${vm?.instance.id} has ended, or cannot be found`);
}

function ambiguity({ waiting, nameless }: Matching): string[] {
  if (waiting.length === 0 || nameless.length === 0) return [];
  const [instances, machines] = [nameless.map(({ id }) => id), waiting.map(({ ref }) => ref.name)];
  return [
    `the unnamed instances ${listOf(instances)} may have been launched for the Machines ${listOf(machines)}; ` +
      'give each a Name tag, which may be that of its Machine, or delete those Machines',
  ];
}

function prematurity(
  { at }: Restore,
  matchings: Matching[],
  { fleet, cluster, policy, now }: World,
): string[] {
  const planning = fleet
    .machineSets()
    .some(({ planned, deletion }) => !deletion && planned.some((ref) => fleet.sequenceOf(ref) === 0));
  const waitMs = matchings.some(({ waiting }) => waiting.length > 0) ? at + policy.pendingRequeue - now : 0;
  return [
    fleet.losses.unrecorded.length > 0 && 'the damage is not on record in the log yet; try again',
    planning && 'planned Machines are still being recorded; try again',
    waitMs > 0 &&
      `a VM launched just before the restore may not show yet; wait ${Math.ceil(waitMs / 1000)} s`,
    cluster.attached && !cluster.fresh && "the cluster's Nodes cannot be read",
  ].filter((obstacle) => obstacle !== false);
}
