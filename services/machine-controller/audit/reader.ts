import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import { snapshotIn } from '../../../libs/eventlog/snapshots.js';
import type { RefusedWrite } from '../../../libs/gen/drover/v1/audit.js';
import type { CallEvent } from '../../../libs/gen/drover/v1/calls.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isKindName } from '../../../libs/resources/kinds.js';
import { counted } from '../../../libs/util/text.js';
import { entriesOf, isWorthLookingBack } from '../archive/entries.js';
import type { Lineage } from '../archive/lineage.js';
import { entryOf } from '../archive/timeline.js';
import type { Filter } from './filter.js';

/** Turns each message of the trail, in order, into the entries that the filter takes. */
export class Reader {
  constructor(
    private readonly filter: Filter,
    private readonly lineage: Lineage,
    private readonly fleet: Fleet,
  ) {}

  async ofCommit(stored: StoredCommit): Promise<HistoryResponse[]> {
    const { filter, lineage, fleet } = this;
    const { commit, sequence, losses } = stored;
    const { object } = commit;
    const counts = sequence > fleet.horizon.sequence && !fleet.isVoid(sequence) && !losses;
    if (!object || !counts || snapshotIn(commit)?.part || !filter.takesObject(object)) return [];

    const isWanted = filter.takesOrigin(commit);
    const present = fleet.get(object);
    const needsLabels = filter.byLabel && !present && isKindName(object.kind);
    const before =
      isWanted && (needsLabels || isWorthLookingBack(commit))
        ? await lineage.before(stored)
        : lineage.known(object);
    await lineage.pass(stored);
    const states = present ? [present] : [before, lineage.known(object)];
    return isWanted && states.some(filter.takesLabelsOf)
      ? entriesOf(stored, before).filter(filter.takesType)
      : [];
  }

  /** `time` is when it failed. */
  async ofCall(call: CallEvent, time: number): Promise<HistoryResponse[]> {
    const served = call.objects.filter((each) => this.#takes(each));
    if (served.length === 0 && !this.#takes(undefined)) return [];
    const entry = entryOf({ ...call, objects: served }, [call]);
    const detail = served.length > 1 ? `for ${counted(served.length, 'object')}` : '';
    return this.#ifWanted({ ...entry, time, detail });
  }

  async ofRefusal({ time, actor, verb, object, message, omitted }: RefusedWrite): Promise<HistoryResponse[]> {
    if (!this.#takes(object)) return [];
    const summary =
      omitted > 0
        ? `${counted(omitted, 'more write')} refused, too many to record`
        : `${verb} refused: ${message}`;
    return this.#ifWanted(
      HistoryResponse.create({ time, actor, cause: verb, object, type: 'WriteRefused', summary }),
    );
  }

  #takes(object: ObjectRef | undefined): boolean {
    const { filter, fleet, lineage } = this;
    return (
      filter.takesObject(object) &&
      filter.takesLabelsOf(object && (fleet.get(object) ?? lineage.known(object)))
    );
  }

  #ifWanted(entry: HistoryResponse): HistoryResponse[] {
    return this.filter.takesOrigin(entry) && this.filter.takesType(entry) ? [entry] : [];
  }
}
