// What a removal changes outside the log, in words for `drover withheld`.

import { isExcludedFromDrain } from '../../../libs/model/machine/hooks.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { nameOfReason, type ReasonName } from '../../../libs/model/removal/reasons.js';
import type { RemovalProposal } from '../../../libs/model/removal/state.js';
import { type Write, write } from '../../../libs/runtime/gate.js';

export function deletionOf({ ref, vm }: Machine, { reason, proposer, detail }: RemovalProposal): Write {
  const who = `${proposer?.kind} ${proposer?.name}`;
  const why: Partial<Record<ReasonName, string>> = {
    ScaleDown: `${who} has too many`,
    Rollout: `${who} rolls out a new template`,
    Unhealthy: `${who} finds that ${detail}`,
  };
  const ending = vm ? ` and terminate ${vm.instance.id}` : '';
  return write('delete', ref, `Delete the Machine${ending}: ${why[nameOfReason(reason)] ?? detail}`);
}

/** All the steps that remain, and not only the next, since the operator must see that a VM will end. */
export function remainingWrites(machine: Machine): Write[] {
  const { ref, vm, node, drained, leftovers, discarded } = machine;
  const drains = node?.exists && !drained && !isExcludedFromDrain(machine);
  return [
    ...(drains ? [write('drain', ref, `Cordon Node ${node.name} and evict its pods`)] : []),
    ...(vm && !vm.terminationAccepted ? [write('terminate', ref, `Terminate ${vm.instance.id}`)] : []),
    ...(node?.exists ? [write('delete-node', ref, `Delete Node ${node.name}`)] : []),
    ...(leftovers || discarded ? [clearingOf(machine)] : []),
  ];
}

export const clearingOf = ({ ref }: Machine) => write('clear', ref, 'Remove what its failed launches left');
