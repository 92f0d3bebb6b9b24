// Why a set gave a Machine up. Each function takes the set's commits up to then, and gives undefined if they do not tell.
import type { StoredCommit } from '../../../../libs/eventlog/commits.js';
import type { Commit, Event } from '../../../../libs/gen/drover/v1/log.js';
import { SetOption } from '../../../../libs/resources/set-options.js';
import { valueAt } from '../../../../libs/util/json.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { CONTROLLER } from '../../shell/store.js';
import { by, eventIn } from './commits.js';

const AUTOSCALER_REASONS: Record<string, string> = {
  unneeded: ', because the Node was unneeded',
  unfilled: ', because the Machine got no working VM',
  unregistered: ', because no Node joined in time',
};

interface Resize {
  commit: Commit;
  /** Unknown if the earlier count has been compacted. */
  from: number | undefined;
  to: number;
}

const has = ({ events }: Commit, type: string) =>
  events.some(({ kind }) => kind?.$case === 'rollout' && kind.value.kind?.$case === type);

/** The order that named the Machine, or else the last lowering of the count that left the set with too many. */
export function whyRetired(uid: string, commits: StoredCommit[]): string | undefined {
  let replicas: number | undefined;
  let order: Resize | undefined;
  let lowering: Resize | undefined;
  let change: Commit | undefined;
  for (const stored of commits) {
    const { commit } = stored;
    const created = eventIn(stored, 'objectCreated');
    if (created) replicas = Number(valueAt(JSON.parse(created.specJson), 'replicas'));
    const to = eventIn(stored, 'replicasChanged')?.replicas;
    const named = eventIn(stored, 'machinesRetired')?.machines;
    const lowers =
      to !== undefined && to < (replicas ?? Number.POSITIVE_INFINITY) && !has(commit, 'machinesHandedBack');
    const resize = lowers ? { commit, from: replicas, to } : undefined;
    replicas = to ?? replicas;
    if (named) order = named.some((each) => each.uid === uid) ? (order ?? resize) : undefined;
    // A set creates Machines only once it has no surplus left, and an adoption brings one of its own.
    if (eventIn(stored, 'machinesPlanned') || has(commit, 'takeOverStarted'))
      [lowering, change] = [undefined, undefined];
    else if (resize && !named) lowering = resize;
    else if (!named && commit.actor !== CONTROLLER) change = commit;
  }
  const cut = order ?? lowering;
  if (cut) return describeResize(cut);
  if (change)
    return `${by(change)} changed the set at ${timestamp(change.time)}, which left it with more Machines than replicas.`;
  return commits.some((each) => eventIn(each, 'objectCreated')) ? SURPLUS : undefined;
}

/** Whether commits before these could not change what `whyRetired` says. */
export function settlesRetirement(uid: string, commits: StoredCommit[]): boolean {
  const counted = commits.findIndex((each) => eventIn(each, 'replicasChanged'));
  const isReset = (each: StoredCommit) => eventIn(each, 'machinesPlanned') !== undefined;
  const endsOrder = (each: StoredCommit) =>
    eventIn(each, 'machinesRetired')?.machines.every((named) => named.uid !== uid);
  const since = counted < 0 ? [] : commits.slice(counted);
  return since.some(isReset) && since.some(endsOrder) && whyRetired(uid, commits) !== undefined;
}

/** Whether commits before these could not change what `whyReplaced` says. */
export const settlesReplacement = (commits: StoredCommit[]) => whyReplaced(commits, []) !== undefined;

const SURPLUS =
  "Nobody scaled the set down: it had more Machines than replicas, as it does after a rollout's surge.";

function describeResize({ commit, from, to }: Resize): string {
  const { reason = '', detail = '' } = commit.cause ?? {};
  const counts = `${from === undefined ? '' : `from ${from} `}to ${to}`;
  const how = reason === 'scale' ? '' : (AUTOSCALER_REASONS[reason] ?? ` (${reason})`);
  return `${by(commit)} scaled the set ${counts} at ${timestamp(commit.time)}${how}${detail && `: ${detail}`}.`;
}

/** The last deed before the rollout began, on the set or on the Machine, whose commits are `own`. */
export function whyReplaced(commits: StoredCommit[], own: StoredCommit[]): string | undefined {
  const start = commits.findLast(({ commit }) => has(commit, 'rolloutStarted'))?.sequence ?? 0;
  const [last] = [
    ...commits.map((stored) => ({ ...stored, deed: stored.commit.events.map(deedIn).findLast(Boolean) })),
    ...own.map((stored) => ({ ...stored, deed: deedOnMachine(stored) })),
  ]
    .filter(({ deed, sequence }) => deed && sequence <= start)
    .sort((a, b) => b.sequence - a.sequence);
  return last && `${by(last.commit)} ${last.deed} at ${timestamp(last.commit.time)}.`;
}

function deedOnMachine(stored: StoredCommit): string | undefined {
  if (eventIn(stored, 'providerSpecChanged')) return "changed the Machine's providerSpec";
  return stored.commit.cause?.reason === 'adopt' ? 'had the set adopt the Machine' : undefined;
}

function deedIn({ kind }: Event): string | undefined {
  if (kind?.$case === 'objectCreated') return 'created the set with this template';
  if (kind?.$case === 'specFieldChanged' && kind.value.field === 'template') return 'changed the template';
  const optsIn = kind?.$case === 'annotationsChanged' && Object.hasOwn(kind.value.set, SetOption.strategy);
  return optsIn ? 'turned rollouts on' : undefined;
}
