// What keeps a Machine from being removed, whoever wants it gone.
import { Guard, isProtected } from '../../resources/guards.js';
import { asksForRelease, SetOption } from '../../resources/set-options.js';
import type { Fleet } from '../fleet/fleet.js';
import { type Machine, rivalOf } from '../machine/state.js';
import { type QuorumHold, quorumHoldOn } from './control-plane.js';
import { isDisrupted } from './removals.js';

export type Hold = { reason: 'Protected' } | { reason: 'TwoManagers'; rival: string } | QuorumHold;

export interface Held {
  machine: Machine;
  hold: Hold;
}

/** `together` are the uids of the Machines that would be deleted along with it. */
export function holdOn(machine: Machine, fleet: Fleet, together?: ReadonlySet<string>): Hold | undefined {
  if (isProtected(machine.annotations)) return { reason: 'Protected' };
  const ofRival = asksForRelease(machine.annotations) ? undefined : rivalHoldOn(machine);
  if (ofRival) return ofRival;
  return quorumHoldOn(
    machine,
    fleet,
    (other) => isDisrupted(other, fleet) || Boolean(together?.has(other.ref.uid)),
  );
}

export function rivalHoldOn(machine: Machine): Hold | undefined {
  const rival = rivalOf(machine);
  return rival && { reason: 'TwoManagers', rival: rival.machine };
}

/** Takes up to `most` of the candidates in their order, and passes over those that are held. */
export function pickVictims(
  candidates: Machine[],
  fleet: Fleet,
  most = candidates.length,
  alreadyPicked: Machine[] = [],
): { victims: Machine[]; held: Held[] } {
  const together = new Set(alreadyPicked.map(({ ref }) => ref.uid));
  const victims: Machine[] = [];
  const held: Held[] = [];
  for (const machine of candidates) {
    if (victims.length >= most) break;
    const hold = holdOn(machine, fleet, together);
    if (hold) held.push({ machine, hold });
    else {
      victims.push(machine);
      together.add(machine.ref.uid);
    }
  }
  return { victims, held };
}

/** A clause about the held object. */
export function describeHold(hold: Hold): string {
  const unknown = 'it is of the control plane, and the others cannot be known to be ready';
  switch (hold.reason) {
    case 'Protected':
      return `it is protected by the annotation ${Guard.protect}`;
    case 'TwoManagers':
      return `the Machine ${hold.rival} in the cluster's own API holds its VM too`;
    case 'NoMajority':
      return `the control plane would lose its majority, with ${hold.staying} of ${hold.total} Machines ready and staying`;
    case 'ClusterUnreachable':
      return `${unknown} while the Kubernetes API cannot be reached`;
    case 'ClusterDetached':
      return `${unknown} while no cluster is attached`;
  }
}

const OVERRIDE = `or give up the majority by annotating the Machine with ${Guard.allowQuorumLoss}=true`;

export const REMEDIES: Record<Hold['reason'], string> = {
  Protected: 'Remove that annotation to let it go.',
  TwoManagers: `Finish the move with "drover adopt" or "drover hand-back". To leave the VM to the cluster, annotate this Machine with ${SetOption.release}=true and delete it.`,
  NoMajority: `Add or mend control plane Machines first, ${OVERRIDE}.`,
  ClusterUnreachable: `Mend the API server or Drover's kubeconfig, ${OVERRIDE}.`,
  ClusterDetached: `Start Drover with --kubeconfig, ${OVERRIDE}.`,
};
