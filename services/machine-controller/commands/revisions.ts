import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Revision } from '../../../libs/gen/drover/v1/controller.js';
import { evolveCommit } from '../../../libs/model/fleet/evolve.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { canonicalJson } from '../../../libs/util/json.js';

const CHANGE_CAUSE = 'kubernetes.io/change-cause';

/**
 * The templates that the set has had. `commits` are the retained ones under its name, and `horizon` is
 * where they begin. A revision's number is a generation, so no compaction makes it mean another template.
 */
export async function revisionsOf(
  ref: ObjectRef,
  commits: StoredCommit[],
  horizon: { time: number; fleet(): Promise<Fleet> },
): Promise<Revision[]> {
  const own = commits.filter(({ commit }) => commit.object?.uid === ref.uid);
  const isWhole = own[0]?.commit.events.some(({ kind }) => kind?.$case === 'objectCreated');
  const past = isWhole ? undefined : await horizon.fleet();
  let aggregate = past?.get(ref);
  const revisions: Revision[] = [];
  const note = (origin: Pick<Revision, 'time' | 'actor' | 'compacted'>) => {
    if (aggregate?.type !== 'machineSet') return;
    const { spec, generation, annotations } = aggregate.state;
    const templateJson = canonicalJson(spec.template);
    if (templateJson === revisions.at(-1)?.templateJson) return;
    const changeCause = origin.compacted ? '' : (annotations[CHANGE_CAUSE] ?? '');
    revisions.push({ ...origin, number: generation, templateJson, changeCause });
  };
  if (past) note({ time: horizon.time, actor: '', compacted: true });
  for (const { commit, sequence } of own) {
    if (past && sequence <= past.sequenceOf(ref)) continue;
    aggregate = evolveCommit(aggregate, commit).after;
    note({ time: commit.time, actor: commit.actor, compacted: false });
  }
  return revisions;
}
