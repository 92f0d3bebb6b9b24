// Whether one Machine is healthy, and from when it may be remediated.

import { conditionOf } from '../../../libs/kube/objects.js';
import { clockOf, resumedAt } from '../../../libs/model/fleet/mode.js';
import type { HealthCheck } from '../../../libs/model/health-check/state.js';
import { type Machine, startingSince } from '../../../libs/model/machine/state.js';
import { parseDuration } from '../../../libs/schema/duration.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { candidateNodes } from '../node/link.js';
import { isInDoubt } from '../node/testimony.js';
import type { World } from '../shell/decision.js';

/** After an outage of the API, kubelets need a while to report and to register. */
const GRACE_AFTER_OUTAGE_MS = 300_000;
/** An outage may also have ended just before this process began to watch. */
const GRACE_AFTER_START_MS = 30_000;
/** Kubernetes cuts a condition's time down to the second. */
const TRUNCATION_MS = 1000;

interface Verdict {
  healthy: boolean;
  /** Absent if the Machine is never to be remediated as things stand. */
  due?: { at: number; reason: string };
}

export function judge(machine: Machine, { spec }: HealthCheck, world: World): Verdict {
  if (machine.deletion || Object.hasOwn(machine.annotations, Annotation.externalRemediation))
    return { healthy: false };
  if (isInDoubt(machine, world)) return { healthy: false };
  if (machine.failed)
    return { healthy: false, due: { at: machine.failed.at, reason: 'the Machine has failed' } };

  const [node, duplicate] = candidateNodes(machine, world);
  if (duplicate) return { healthy: false };
  if (!node && machine.node) {
    // A kubelet that restarts registers its Node again.
    const grace = Math.min(...spec.unhealthyConditions.map(({ timeout }) => parseDuration(timeout) ?? 0));
    const { name, exists, readinessSince: lostAt } = machine.node;
    const at = grace > 0 ? expiry(exists ? world.now : lostAt, grace, world) : 0;
    return { healthy: false, due: { at, reason: `Node ${name} no longer exists` } };
  }
  if (!node) {
    const started = startingSince(machine);
    if (started === undefined) return { healthy: false };
    const timeout = parseDuration(spec.nodeStartupTimeout) ?? 0;
    // While Drover only observed, it launched nothing and approved no certificate.
    const since = Math.max(started, resumedAt(world.fleet));
    const at = expiry(since, timeout, world);
    return {
      healthy: false,
      due: timeout > 0 ? { at, reason: `no Node joined within ${spec.nodeStartupTimeout}` } : undefined,
    };
  }

  const [due] = spec.unhealthyConditions
    .flatMap(({ type, status, timeout }) => {
      const condition = conditionOf(node, type);
      if (condition?.status !== status) return [];
      const since = Date.parse(condition.lastTransitionTime ?? node.metadata.creationTimestamp);
      const ms = parseDuration(timeout) ?? 0;
      return {
        at: ms > 0 ? expiry(since + TRUNCATION_MS, ms, world) : 0,
        reason: `Node ${node.metadata.name} has had ${type}=${status} for ${timeout}`,
      };
    })
    .sort((a, b) => a.at - b.at);
  return { healthy: due === undefined, due };
}

/** A timer that ran out while nobody could reach the API is no evidence against the Machine (P6). */
function expiry(since: number, timeout: number, { fleet, cluster }: World): number {
  return Math.max(
    // Time that the clock skipped has not passed.
    Math.max(since, clockOf(fleet).setForwardAt) + timeout,
    fleet.cluster().reachedAt + Math.min(timeout, GRACE_AFTER_OUTAGE_MS),
    cluster.watchingSince + Math.min(timeout, GRACE_AFTER_START_MS),
  );
}
