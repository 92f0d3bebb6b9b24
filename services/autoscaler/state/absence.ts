// What a set's newest Nodes were bought with and never got, as when a GPU driver or a labelling agent is broken.
import type { Absence } from '../../../libs/model/autoscaler/state.js';
import { hostOf } from '../../../libs/scheduler/host.js';
import { MINUTE } from '../options.js';
import type { Member } from './members.js';
import { AGENTS_MS, ageOf, hasBrokenDown, STARTUP_MS } from './nodes.js';
import type { Peer } from './peers.js';

/** How long the set does not grow for them, after each failure in a row. One may be bad luck. */
const RESTS_MS = [0, 30 * MINUTE, 180 * MINUTE];
/** A failure this long after the last rest starts the row anew. */
const FORGOTTEN_AFTER_MS = 60 * MINUTE;
/** Machines that were created this close together are one try. */
const ONE_TRY_MS = MINUTE;

interface Bought extends Peer {
  /** The keys of the labels and devices that a new Node of its size should get. */
  promised: string[];
}

interface Evidence {
  /** Newest first. */
  peers: Bought[];
  members: Member[];
  templateKey: string;
  now: number;
}

/** Gives `recorded` itself if there is no news. */
export function absenceOf(recorded: Absence | undefined, evidence: Evidence): Absence | undefined {
  const { templateKey, now } = evidence;
  const last = recorded?.templateKey === templateKey ? recorded : undefined;
  const found = lastTry(evidence);
  if (!found) return last;
  const { newest, tried } = found;
  const { promised } = newest;
  const isLacked = (key: string) =>
    tried
      .map(({ node }) => hostOf(node))
      .every(({ labels, allocatable }) => !(key in labels || allocatable[key]));
  const machine = newest.machine.ref.name;
  if (machine === last?.machine) return narrowed(last, last.keys.filter(isLacked));
  if (last && newest.machine.createdAt < last.at) return last;
  // An older Node that lacks something has lost it, which says nothing of the next.
  const keys = ageOf(newest.node, now) < 2 * STARTUP_MS ? [...new Set(promised.filter(isLacked))].sort() : [];
  if (keys.length === 0) return last && narrowed(last, last.keys.filter(isLacked));
  const inARow = last && last.keys.length > 0 && now - last.until < FORGOTTEN_AFTER_MS;
  const failures = inARow ? last.failures + 1 : 1;
  const restMs = RESTS_MS[Math.min(failures, RESTS_MS.length) - 1] ?? 0;
  return { templateKey, keys, machine, failures, at: now, until: now + restMs };
}

const narrowed = (last: Absence, keys: string[]) =>
  keys.length < last.keys.length ? { ...last, keys } : last;

/**
 * The newest Machine of the last try whose Nodes have all had their time to start. `tried` also has the later ones,
 * which are not waited for: where tries overlap, one is always starting. A Node that is down shows nothing.
 */
function lastTry({ peers, members, now }: Evidence): { newest: Bought; tried: Peer[] } | undefined {
  const working = peers.filter(({ node, machine }) => !hasBrokenDown(node, machine));
  const starting = new Set(members.filter(({ state }) => state === 'notStarted').map(({ node }) => node));
  const isEarly = ({ node }: Peer) => starting.has(node) || ageOf(node, now) < AGENTS_MS;
  for (let from = 0, newest = working[0]; newest; newest = working[from]) {
    const since = newest.machine.createdAt - ONE_TRY_MS;
    const tried = working.filter(({ machine }) => machine.createdAt >= since);
    if (!tried.slice(from).some(isEarly)) return { newest, tried };
    from = tried.length;
  }
  return undefined;
}
