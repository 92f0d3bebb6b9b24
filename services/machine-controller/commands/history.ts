import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import { keyOf, type ObjectName } from '../../../libs/eventlog/subjects.js';
import type { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import type { Cause, Event } from '../../../libs/gen/drover/v1/log.js';
import { AUTOSCALER_REF } from '../../../libs/model/autoscaler/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { isChange } from '../../../libs/views/changes.js';
import { compactionEntry, entriesOf } from '../archive/entries.js';
import { Lineage, type LineageSources } from '../archive/lineage.js';

/** Gives at least those after the sequence `after`. */
export type ReadCommits = (name: ObjectName, after?: number) => AsyncIterable<StoredCommit>;

const SCALED_KINDS = ['Machine', 'MachineSet', 'ClusterAutoscaler'];

/** The retained commits under a name, on its launches and of the autoscaler for it, oldest first. */
export async function commitsAbout(
  name: ObjectName,
  fleet: Fleet,
  read: ReadCommits,
): Promise<StoredCommit[]> {
  const commits: StoredCommit[] = [];
  for await (const stored of read(name)) commits.push(stored);
  for (const id of launchIdsIn(commits)) for await (const stored of read(launchRef(id))) commits.push(stored);
  if (SCALED_KINDS.includes(name.kind)) {
    for await (const { commit, sequence } of read(AUTOSCALER_REF)) {
      const events = commit.events.filter((event) => concerns(name, event, commit.cause));
      if (events.length > 0) commits.push({ commit: { ...commit, events }, sequence });
    }
  }
  return commits
    .filter(({ sequence }) => sequence > fleet.horizon.sequence && !fleet.isVoid(sequence))
    .sort((a, b) => a.sequence - b.sequence);
}

/** One entry for each event, after a note if the object's beginning has been compacted. */
export async function eventEntries(
  name: ObjectName,
  commits: StoredCommit[],
  sources: LineageSources,
): Promise<HistoryResponse[]> {
  const { fleet } = sources;
  const lineage = new Lineage(sources);
  const entries: HistoryResponse[] = [];
  for (const stored of commits) {
    const isChanged = stored.commit.events.some(({ kind }) => kind && isChange(kind));
    entries.push(...entriesOf(stored, isChanged ? await lineage.before(stored) : undefined));
    await lineage.pass(stored);
  }
  const first = entries.find(({ object }) => object?.kind === name.kind);
  if (fleet.horizon.sequence === 0 || first?.type === 'ObjectCreated') return entries;
  return [compactionEntry(fleet), ...entries];
}

function launchIdsIn(commits: StoredCommit[]): Set<string> {
  const ids = commits
    .flatMap(({ commit }) => commit.events)
    .flatMap(({ kind }) => {
      if (kind?.$case === 'instanceLaunched') return kind.value.instance?.launchId || [];
      return kind?.$case === 'launchClaimed' || kind?.$case === 'claimReleased' ? kind.value.launchId : [];
    });
  return new Set(ids);
}

function concerns(name: ObjectName, { kind }: Event, cause: Cause | undefined): boolean {
  if (name.kind === 'ClusterAutoscaler') return true;
  const body = (kind?.$case === 'autoscaler' && kind.value.kind?.value) || {};
  const { machine, machineSet } = body as { machine?: ObjectName; machineSet?: ObjectName };
  return [machine, machineSet, cause?.object].some((each) => each && keyOf(each) === keyOf(name));
}
