// How far a Machine's external remediation has come.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { remediationOf } from '../../../../libs/model/queries/removals.js';
import { Annotation } from '../../../../libs/schema/well-known.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { describeFault } from '../../../../libs/views/removal-summary.js';
import { point } from './point.js';

const MEND =
  'Check the remediationTemplate, and that a ClusterRole labelled rbac.ext-remediation/aggregate-to-ext-remediation=true lets Drover read the template and manage its requests.';

export function remediationPoints(machine: Machine, fleet: Fleet): Point[] {
  const remediation = remediationOf(machine, fleet);
  if (!remediation) return [];
  const { check, detail, request, requestedAt, failure } = remediation;
  const { name, namespace } = machine.ref;
  const who = `MachineHealthCheck ${check.name}`;
  if (failure) {
    const text = `${who} leaves it to a remediator (${detail}), but ${describeFault(failure.fault)}: ${failure.message}.`;
    return [point(text, { nextAttemptAt: failure.retryAt, advice: MEND })];
  }
  if (!requestedAt) return [point(`${who} is about to ask a remediator to mend it: ${detail}.`)];
  const means = request ? `the ${request.kind} ${name}` : `the annotation ${Annotation.externalRemediation}`;
  const look = request
    ? `\`kubectl describe ${request.resource} ${name} -n ${namespace}\``
    : "the remediator's log";
  return [
    point(`${who} asked a remediator to mend it at ${timestamp(requestedAt)}, by ${means}: ${detail}.`, {
      advice: `See ${look}. Drover sets no time limit, so delete the Machine if it is not mended.`,
      cause: 'Remediation',
    }),
  ];
}
