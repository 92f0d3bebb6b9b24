// The certificate request that a Machine's kubelet waits for.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import type { CertificateBacklogChanged } from '../../../../libs/gen/drover/v1/log.js';
import { isObserveOnly } from '../../../../libs/model/fleet/mode.js';
import { canonicalDnsName, internalNamesOf } from '../../../../libs/model/machine/addresses.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { isOverLimit } from '../../certificates/backlog.js';
import { decideCertificate } from '../../certificates/decide.js';
import { CLIENT_SIGNER, nodeNameOf, SERVING_SIGNER } from '../../certificates/request.js';
import type { WaitingRequest } from '../../certificates/waiting.js';
import type { World } from '../../shell/decision.js';
import { LAG_MS, OBSERVING, point } from './point.js';

/** The cause of all that waits because too many requests are pending. */
export const FLOODED = 'CertificateFlood';

/** `requests` is unset where they were not or could not be read. */
export type WorldWithRequests = World & { requests?: WaitingRequest[] };

/** The newest one for the certificate that the kubelet needs next. */
export function certificatePoints(machine: Machine, world: WorldWithRequests): Point[] {
  const { node } = machine;
  const names = node ? [canonicalDnsName(node.name)] : internalNamesOf(machine);
  const waiting = world.requests?.find(
    ({ request, asked }) =>
      request.spec.signerName === (node ? SERVING_SIGNER : CLIENT_SIGNER) &&
      names.includes(canonicalDnsName(nodeNameOf(asked))),
  );
  if (!waiting || machine.deletion) return [];
  const { name, creationTimestamp } = waiting.request.metadata;
  const need = node
    ? 'a serving certificate, which `kubectl logs` and `exec` need'
    : 'a client certificate, without which it cannot join';
  const text = `Its kubelet waits for ${need}. The request ${name} has been pending since ${creationTimestamp}`;
  const [why, remedy, cause = 'Certificate'] = whyPending(waiting, world);
  const advice = `${remedy} If the request is your VM's, you can run \`kubectl certificate approve ${name}\`.`;
  const ordinaryUntil = Date.parse(creationTimestamp) + LAG_MS;
  return [point(`${text}: ${why}.`, { advice: advice.trim(), cause, ordinaryUntil })];
}

function whyPending(
  { request, asked }: WaitingRequest,
  world: World,
): [why: string, remedy: string, cause?: string] {
  const backlog = world.fleet.cluster().certificates;
  if (!backlog)
    return ["Drover's approval is off", 'Start Drover with --approve-certificates.', 'ApprovalOff'];
  if (isObserveOnly(world.fleet)) return ['Drover only observes', 'Let Drover act.', OBSERVING];
  if (isOverLimit(backlog))
    return [
      `${backlog.pending} requests are pending, and Drover approves none above ${backlog.limit}`,
      'Clear them in `kubectl get csr`.',
      FLOODED,
    ];
  const verdict = decideCertificate(request, asked, world);
  return 'reason' in verdict
    ? [verdict.reason, '']
    : ['Drover finds it in order', "If this lasts, see the controller's log and `drover doctor`."];
}

export function remedyForFlood({ pending, limit }: CertificateBacklogChanged): string {
  return `Clear the ${pending} pending requests in \`kubectl get csr\`: Drover approves none above ${limit}.`;
}
