// Why a Machine has no VM, or has failed.

import { type Point, Severity } from '../../../../libs/gen/drover/v1/advice.js';
import { ErrorClass } from '../../../../libs/gen/drover/v1/cloud.js';
import { AttemptOutcome, Step } from '../../../../libs/gen/drover/v1/log.js';
import { isGoneByAbsence } from '../../../../libs/model/machine/absence.js';
import { accountOf } from '../../../../libs/model/machine/account.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { isOutdated } from '../../../../libs/model/machine-set/rollout-template.js';
import { networkPhaseOf } from '../../../../libs/model/network/state.js';
import { networkOf } from '../../../../libs/model/queries/networks.js';
import { liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { notOffered, purchaseOf } from '../../../../libs/model/queries/prices.js';
import type { World } from '../../shell/decision.js';
import { fieldAtFault, remedyForDeath } from '../../shell/remedies.js';
import { contradictionPoint } from './machine-running.js';
import { networkPoints } from './network.js';
import { about, point, retrying } from './point.js';

const NO_VM = 'It waits for a VM, and the last attempt to launch one failed.';
const REMOVING = 'What that attempt made must be gone before the next.';
const IN_DOUBT = 'It waits to learn whether an earlier attempt made its VM, so that none is launched twice.';

export function launchPoints(machine: Machine, world: World): Point[] {
  const points = attemptPoints(machine, world);
  const fault = notOffered(world.fleet, accountOf(machine), purchaseOf(world.fleet, machine));
  // The cloud words this as a shortage, but no wait would end it.
  const advice = `Choose another instance type or zone: ${fault}.`;
  return points.map((each) =>
    fault && each.error?.errorClass === ErrorClass.CAPACITY ? { ...each, advice } : each,
  );
}

function attemptPoints(machine: Machine, { fleet }: World): Point[] {
  const awaited = machine.networkWait?.network;
  const network = awaited && networkOf(fleet.get(awaited));
  if (network) {
    const name = `Network ${network.ref.name}`;
    const waits = point(`It waits for ${name}, which is ${networkPhaseOf(network)}.`);
    return [waits, ...about(name, networkPoints(network))];
  }

  const account = accountOf(machine);
  const earlier = machine.failures[Step.LAUNCH];
  const launch = fleet.launch(machine.claim);
  if (machine.discarded) {
    const stuck = machine.failures[Step.TERMINATE];
    const removal = stuck
      ? retrying(REMOVING, stuck, account)
      : point(REMOVING, { nextAttemptAt: machine.leftovers?.clearAt });
    return [...(earlier ? [retrying(NO_VM, earlier, account)] : []), removal];
  }
  if (!launch)
    return [earlier ? retrying(NO_VM, earlier, account) : point('It waits for its VM to be launched.')];

  const { attempts, lastFailure, retryAt } = launch;
  const inDoubt = attempts.includes(AttemptOutcome.UNCLEAR) || attempts.includes(AttemptOutcome.TOKEN_SPENT);
  const underWay = attempts.at(-1) === AttemptOutcome.UNSPECIFIED;
  // Each retry after a refusal is a new launch, whose first attempt has no error of its own yet.
  const error = lastFailure?.error ?? (underWay ? earlier?.error : undefined);
  if (error) {
    const failure = { error, retryAt: underWay ? (lastFailure?.at ?? launch.sealedAt) : retryAt };
    return [retrying(inDoubt ? IN_DOUBT : NO_VM, failure, account)];
  }
  return underWay
    ? [point("It waits for the cloud's answer to its launch.")]
    : [point('It waits for what its VM needs first, such as a public IP.', { nextAttemptAt: retryAt })];
}

export function failurePoint(
  machine: Machine,
  { reason, message, error }: NonNullable<Machine['failed']>,
  world: World,
): Point {
  const contradiction =
    machine.vm && isGoneByAbsence(machine) && contradictionPoint(machine, machine.vm, world);
  if (contradiction) return contradiction;
  const set = liveSetOf(machine, world.fleet);
  const anew = set
    ? 'delete the Machine, and its set makes another'
    : 'delete the Machine and apply it again';
  if (error?.errorClass !== ErrorClass.INVALID) {
    const advice = reason ? `${remedyForDeath(error)}, then ${anew}.` : `To go on, ${anew}.`;
    return point(`It is not tried again: ${message}.`, { advice, severity: Severity.ERROR });
  }
  const field = fieldAtFault(error);
  const advice =
    set && isOutdated(machine, set)
      ? `The template of MachineSet ${set.ref.name} has changed since, so ${anew}.`
      : `Mend ${field}${set ? ` in MachineSet ${set.ref.name}` : ''}, then ${anew}.`;
  return point('Its launch can never succeed as written, so it is not tried again.', { error, advice });
}
