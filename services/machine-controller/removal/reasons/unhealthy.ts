import { Lifecycle } from '../../../../libs/gen/drover/v1/cloud.js';
import { LimitKind, RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { HealthCheck } from '../../../../libs/model/health-check/state.js';
import { isGone, type Machine } from '../../../../libs/model/machine/state.js';
import type { Limit } from '../../../../libs/model/queries/limit.js';
import { chargedTo, isInterrupted, remediationOf } from '../../../../libs/model/queries/removals.js';
import type { Grant } from '../../../../libs/model/removal/state.js';
import { startupTimeOf } from '../../health-check/backoff.js';
import { diagnose, remediatesExternally } from '../../health-check/diagnosis.js';
import type { World } from '../../shell/decision.js';
import { earliest, type Proposals, type Proposer, propose } from '../proposer.js';

const SHARE_AT_A_TIME = 0.2;

/** The Machines whose time has run out under a health check. */
export const unhealthy: Proposer = {
  propose(world) {
    const each = world.fleet.healthChecks().map((check) => proposalsOf(check, world));
    return {
      proposals: each.flatMap(({ proposals }) => proposals),
      limits: each.flatMap(({ limits = [] }) => limits),
      wakeAt: earliest(each.map(({ wakeAt }) => wakeAt)),
    };
  },
  cause: ({ detail }) => ({ reason: `remediation: ${detail}` }),
  objection(machine, grant, { fleet }) {
    const check = checkBehind(grant, fleet);
    if (!check) return 'its health check is gone';
    return remediatesExternally(check, machine)
      ? 'its health check now leaves it to a remediator'
      : undefined;
  },
  // The check counts it first, so that its back-off is on record before the replacement exists.
  isBehind: (grant, { fleet }) => (checkBehind(grant, fleet)?.countedSerial ?? 0) < grant.serial,
};

function checkBehind({ proposer }: Grant, fleet: Fleet): HealthCheck | undefined {
  const aggregate = proposer && fleet.get(proposer);
  return aggregate?.type === 'healthCheck' && !aggregate.state.deletion ? aggregate.state : undefined;
}

function proposalsOf(check: HealthCheck, world: World): Proposals {
  const { selected, due, waits } = diagnose(check, world);
  const terms = { needsFreshNodes: true, replacementTimeoutMs: startupTimeOf(check) };
  const mending = selected.filter((each) => placeFreesAt(each, check, world.fleet) > world.now);
  const freeing = mending.map((each) => placeFreesAt(each, check, world.fleet)).filter(Number.isFinite);
  return {
    proposals: due.map(({ machine, reason: detail, external }) =>
      propose(machine, RemovalReason.UNHEALTHY, check.ref, {
        ...terms,
        detail,
        ...(external && { external }),
      }),
    ),
    limits: [paceOf(check, selected, mending, world.fleet)],
    wakeAt: earliest([...waits.map(({ until }) => until), ...freeing]),
  };
}

/** A remediator gets as long as a replacement would, from its request. 0 for a Machine that has none. */
function placeFreesAt(machine: Machine, check: HealthCheck, fleet: Fleet): number {
  const remediation = remediationOf(machine, fleet);
  if (!remediation) return 0;
  const { requestedAt = Number.POSITIVE_INFINITY } = remediation;
  return Math.max(requestedAt, fleet.cluster().reachedAt) + startupTimeOf(check);
}

/** Where the VM still runs, the verdict may be wrong and the pods may be well. */
function paceOf({ ref }: HealthCheck, selected: Machine[], mending: Machine[], fleet: Fleet): Limit {
  const running = new Set(selected.filter((each) => !each.deletion && mayRun(each)));
  const allowed = Math.max(1, Math.ceil(running.size * SHARE_AT_A_TIME));
  const taken = new Set([
    ...chargedTo(ref, fleet).map(({ machine }) => machine.uid),
    ...selected.filter(isInterrupted).map((each) => each.ref.uid),
    ...mending.filter((each) => running.has(each)).map((each) => each.ref.uid),
  ]);
  return {
    kind: LimitKind.HEALTH_CHECK,
    object: ref,
    allowed,
    windowEnds: 0,
    room: allowed - taken.size,
    holds: ({ proposer }, machine) =>
      proposer?.uid === ref.uid && running.has(machine) && !mending.includes(machine),
    // Another check's removals count too, or two checks would go twice as fast.
    counts: ({ reason }, machine) => reason === RemovalReason.UNHEALTHY && running.has(machine),
  };
}

function mayRun({ vm }: Machine): boolean {
  const halted =
    vm?.instance.lifecycle === Lifecycle.STOPPED || vm?.instance.lifecycle === Lifecycle.TERMINATING;
  return vm !== undefined && !isGone(vm) && !halted;
}
