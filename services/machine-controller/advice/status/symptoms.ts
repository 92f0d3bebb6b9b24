// Gathers what `explain` would say of every object, and keeps what calls for a person.

import { type Point, Severity } from '../../../../libs/gen/drover/v1/advice.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../../libs/model/fleet/kinds.js';
import { accountsWithStrays, oversightAt } from '../../../../libs/model/fleet/mode.js';
import type { HealthCheck } from '../../../../libs/model/health-check/state.js';
import { accountKey } from '../../../../libs/model/machine/account.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { straysRef } from '../../../../libs/model/oversight/state.js';
import { accountOfSet } from '../../../../libs/model/queries/prices.js';
import { grantOf } from '../../../../libs/model/queries/removals.js';
import { KINDS } from '../../../../libs/resources/kinds.js';
import { Annotation } from '../../../../libs/schema/well-known.js';
import { counted } from '../../../../libs/util/text.js';
import { isOverLimit } from '../../certificates/backlog.js';
import {
  certificatePoints,
  FLOODED,
  remedyForFlood,
  type WorldWithRequests,
} from '../explain/certificates.js';
import { explainLive } from '../explain/explain.js';
import { troublesOf } from '../explain/machine.js';
import { drainPoint } from '../explain/machine-deletion.js';
import { outagePoint } from '../explain/machine-running.js';
import { troublesOfSet } from '../explain/machine-set.js';
import { networkPoints } from '../explain/network.js';
import { maintenancePoints } from '../explain/notices.js';
import { heldByFinalizers, OBSERVING, point, retrying, whileObserving } from '../explain/point.js';
import { remediationPoints } from '../explain/remediation.js';

export interface Symptom {
  point: Point;
  /** Unset if it concerns Drover as a whole. */
  object?: ObjectRef;
  machine?: Machine;
}

export function symptomsIn(
  world: WorldWithRequests,
  inScope: (state: { ref: ObjectRef }) => boolean,
): Symptom[] {
  const { fleet, now } = world;
  const isTrouble = ({ error, advice, cause, ordinaryUntil }: Point) =>
    Boolean(error || advice || cause) && ordinaryUntil <= now && cause !== OBSERVING;
  const ofObjects = Object.keys(KINDS)
    .flatMap((kind) => fleet.all(kind))
    .filter(({ state }) => inScope(state))
    .flatMap((aggregate) =>
      pointsOf(aggregate, world)
        .filter(isTrouble)
        .map((each) => ({
          point: each,
          object: aggregate.state.ref,
          machine: aggregate.type === 'machine' ? aggregate.state : undefined,
        })),
    );
  return [...ofObjects, ...pointsOfDrover(fleet).map((each) => ({ point: each }))];
}

/** By its record. To judge its Machines anew takes as long as all the rest of a status. */
function isQuiet(
  { assessment, annotations, deletion }: HealthCheck,
  { cluster }: WorldWithRequests,
): boolean {
  const isWhole = assessment !== undefined && assessment.healthy === assessment.expected;
  return isWhole && cluster.fresh && !deletion && !Object.hasOwn(annotations, Annotation.paused);
}

function pointsOf(aggregate: Aggregate, world: WorldWithRequests): Point[] {
  if (aggregate.type === 'healthCheck' && isQuiet(aggregate.state, world)) return [];
  switch (aggregate.type) {
    case 'machine':
      return pointsOfMachine(aggregate.state, world);
    case 'machineSet':
      return troublesOfSet(aggregate.state, world);
    case 'network':
      return networkPoints(aggregate.state);
    // To hold removals is its job, and they are listed.
    case 'budget':
      return aggregate.state.deletion ? heldByFinalizers(aggregate.state.finalizers) : [];
    default: {
      const { healthy, points } = explainLive(aggregate, world);
      // The objects that it quotes speak for themselves.
      return healthy ? [] : points.filter(({ about }) => !about);
    }
  }
}

function pointsOfMachine(machine: Machine, world: WorldWithRequests): Point[] {
  const { node, drain, deletion } = machine;
  return [
    ...troublesOf(machine, world),
    ...(node && world.requests?.length ? certificatePoints(machine, world) : []),
    ...(drain && !deletion && grantOf(machine, world.fleet) ? [drainPoint(machine, world)] : []),
    ...maintenancePoints(machine),
    ...remediationPoints(machine, world.fleet),
  ];
}

function pointsOfDrover(fleet: Fleet): Point[] {
  const { outage, certificates } = fleet.cluster();
  const flood = certificates &&
    isOverLimit(certificates) && {
      advice: remedyForFlood(certificates),
      cause: FLOODED,
      severity: Severity.CRITICAL,
    };
  return [
    ...whileObserving(fleet),
    ...(outage ? [outagePoint(outage)] : []),
    ...(flood ? [point('So many certificate requests are pending that no new Node can join.', flood)] : []),
    ...listPoints(fleet),
    ...strayPoints(fleet),
  ];
}

/** An account may have no VM yet, or none any more, and so no Machine to show its failure. */
function listPoints(fleet: Fleet): Point[] {
  if (fleet.failingAccounts().length === 0) return [];
  const accounts = [
    ...fleet.machineSets().map(accountOfSet),
    ...fleet.launches().map(({ account }) => account),
  ];
  return [...new Map(accounts.map((account) => [accountKey(account), account]))].flatMap(([key, account]) => {
    const failure = fleet.listFailure(key);
    return failure ? retrying(`The VMs of the account ${key} cannot be listed.`, failure, account) : [];
  });
}

function strayPoints(fleet: Fleet): Point[] {
  const advice = 'See `drover get strays`, and then delete them in the cloud or apply Machines for them.';
  return accountsWithStrays(fleet).flatMap((key) => {
    const { strays = [], moreUnclaimed = 0 } = oversightAt(straysRef(key), fleet).strays ?? {};
    const count = strays.filter(({ released }) => !released).length + moreUnclaimed;
    const text = `The account ${key} has ${counted(count, 'resource')} with the cluster's tag and no Machine.`;
    return count > 0 ? point(text, { advice }) : [];
  });
}
