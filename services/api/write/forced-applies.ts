// `kubectl apply --force` answers a refused patch by deleting the object, so a typo would end its VMs.
import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { resourceLabel, StatusError } from '../../../libs/kube/status.js';
import type { Call } from '../http/exchange.js';
import { deleteOptions } from './options.js';

const KINDS_IN_THE_CLOUD = ['Machine', 'MachineSet', 'Network'];
const REMEMBERED = 1000;
const LONGEST_REASON = 1024;

/** The latest refused patches. Only they tell such a delete from that of `kubectl apply --prune`. */
export class ForcedApplies {
  readonly #reasons = new Map<string, string>();

  noteRefusal(call: Call, error: unknown): void {
    const key = call.verb === 'patch' && keyOf(call);
    if (!key || !(error instanceof StatusError)) return;
    this.#reasons.set(key, error.message.slice(0, LONGEST_REASON));
    const [oldest = ''] = this.#reasons.keys();
    if (this.#reasons.size > REMEMBERED) this.#reasons.delete(oldest);
  }

  check(call: Call): void {
    const reason = call.verb === 'delete' && this.#reasons.get(keyOf(call) ?? '');
    const { kind } = call.type;
    if (!reason || (kind === 'MachineSet' && deleteOptions(call).cascade === Cascade.ORPHAN)) return;
    throw new StatusError(
      'Forbidden',
      `--force would delete ${resourceLabel({ kind, name: call.name })} and what it has in the cloud; correct the file, or delete the object yourself. The patch was refused: ${reason}`,
    );
  }
}

/** Each run of kubectl sends an id of its own. */
function keyOf({ headers, type: { kind }, namespace, name }: Call): string | undefined {
  const session = headers['kubectl-session'];
  return session && KINDS_IN_THE_CLOUD.includes(kind)
    ? JSON.stringify([session, kind, namespace, name])
    : undefined;
}
