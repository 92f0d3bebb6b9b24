import { labelSafeCode } from '../../libs/cloud-call/failure.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { NETWORK_PHASES, type Network, networkPhaseOf } from '../../libs/model/network/state.js';
import { networksOf } from '../../libs/model/queries/networks.js';
import { retriedErrorOf } from '../../libs/views/network.js';
import { counter, type Family, gauge } from './family.js';

const MAX_MESSAGE_LENGTH = 256;
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/gi;

/** Read from the state, so each resource has at most one series in a gauge, which ends with its trouble. */
export function networkSeries(fleet: Fleet): Family[] {
  const networks = networksOf(fleet);
  const parts = networks.flatMap((network) =>
    network.parts.map((part) => ({
      network,
      part,
      labels: { ...labelsOf(network), kind: part.plan.kind, resource: part.plan.key },
    })),
  );
  return [
    gauge(
      'drover_network_phase',
      "1 for a Network's phase, and 0 for the others",
      networks.flatMap((network) =>
        NETWORK_PHASES.map((phase) => ({
          labels: { ...labelsOf(network), phase },
          value: Number(networkPhaseOf(network) === phase),
        })),
      ),
    ),
    gauge(
      'drover_network_resource_failed',
      "A resource that has failed and has no working replacement yet, with the cloud's code and message",
      parts.flatMap(({ network, part: { failure }, labels }) => {
        if (!failure || network.tearingDown) return [];
        const { code, message } = failure.error;
        return { labels: { ...labels, code: labelSafeCode(code), message: asLabel(message) }, value: 1 };
      }),
    ),
    counter(
      'drover_network_resource_failures_total',
      'Times that a resource has failed, whether or not it was replaced',
      parts.flatMap(({ part, labels }) =>
        Object.entries(part.failureCounts).map(([code, value]) => ({
          labels: { ...labels, code: labelSafeCode(code) },
          value,
        })),
      ),
    ),
    gauge(
      'drover_network_resource_blocked',
      'A resource whose last call failed and will be tried again',
      parts.flatMap(({ network, part, labels }) => {
        const error = retriedErrorOf(network, part);
        return error ? { labels: { ...labels, code: labelSafeCode(error.code) }, value: 1 } : [];
      }),
    ),
  ];
}

function labelsOf({ ref: { namespace, name } }: Network) {
  return { namespace, name };
}

/** Clouds put request and tracking ids into their messages. */
function asLabel(message: string): string {
  return message.replace(UUID, '<id>').replace(/\s+/g, ' ').slice(0, MAX_MESSAGE_LENGTH);
}
