// The controller's answers, in the page's terms.
import {
  type ExplainResponse,
  type Point,
  Severity,
  type StatusResponse,
  type Trouble,
} from '../../../libs/gen/drover/v1/advice.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import { describeError } from '../../../libs/model/common/failures.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isKindName } from '../../../libs/resources/kinds.js';
import { printableLines } from '../../../libs/util/printable.js';
import { describeEntry } from '../../../libs/views/entry.js';
import type { Explanation, Finding, Prose, Ref, StatusData, Timeline } from './contract.js';
import { proseOf } from './prose.js';

const MOST_REMOVALS = 50;
const MOST_ENTRIES = 2000;

const refOf = ({ kind, namespace, name }: ObjectRef): Ref => ({ kind, namespace, name });

function findingOf(point: Point | Trouble, namespace: string, fleet: Fleet): Finding {
  return {
    about: point.about,
    text: proseOf(point.text, namespace, fleet),
    error: point.error && printableLines(describeError(point.error)),
    advice: proseOf(point.advice, namespace, fleet),
    nextAttemptAt: point.nextAttemptAt || undefined,
  };
}

export function statusData(status: StatusResponse, fleet: Fleet): StatusData {
  const troubles = status.troubles.map((trouble): StatusData['troubles'][number] => {
    const { severity, objects, also } = trouble;
    const namespace = objects[0]?.namespace ?? '';
    return {
      ...findingOf(trouble, namespace, fleet),
      severity:
        severity === Severity.CRITICAL ? 'critical' : severity === Severity.ERROR ? 'error' : 'warning',
      also: also.map((text) => proseOf(text, namespace, fleet)),
      objects: objects.filter(({ kind }) => isKindName(kind)).map(refOf),
    };
  });
  const removals = status.removals
    .slice(0, MOST_REMOVALS)
    .flatMap(({ machine, reason, state, waitsFor }) =>
      machine
        ? { machine: refOf(machine), reason, state, waitsFor: proseOf(waitsFor, machine.namespace, fleet) }
        : [],
    );
  return { troubles, removals, removalCount: status.removalCount, observing: status.observing };
}

export function explanationData(explained: ExplainResponse, namespace: string, fleet: Fleet): Explanation {
  return {
    summary: proseOf(explained.summary, namespace, fleet),
    healthy: explained.healthy,
    points: explained.points.map((point) => findingOf(point, namespace, fleet)),
    removal: explained.removal.map((step) => proseOf(step, namespace, fleet)),
  };
}

/** The cause's object may have gone, and still has a page. */
function causeOf({ cause, causeObject }: HistoryResponse): Prose {
  if (!causeObject || !isKindName(causeObject.kind)) return cause ? [cause] : [];
  return [`${cause.replace(` (${causeObject.name})`, '')} (`, { link: refOf(causeObject) }, ')'];
}

/** A step that is tried again and again would bury what led to it, so a run of like entries becomes its last. */
export function timelineData(history: HistoryResponse[], namespace: string, fleet: Fleet): Timeline {
  const runs: { entry: HistoryResponse; text: string; repeats: number; since: number }[] = [];
  for (const entry of history) {
    const [text, run] = [describeEntry(entry), runs.at(-1)];
    const isAlike =
      run?.text === text &&
      (['type', 'actor', 'cause'] as const).every((key) => run.entry[key] === entry[key]);
    if (isAlike) Object.assign(run, { entry, repeats: run.repeats + 1 });
    else runs.push({ entry, text, repeats: 1, since: entry.time });
  }
  const entries = runs
    .slice(-MOST_ENTRIES)
    .reverse()
    .map(({ entry, text, repeats, since }): Timeline['entries'][number] => ({
      time: entry.time,
      type: entry.type,
      summary: proseOf(text, namespace, fleet),
      actor: printableLines(entry.actor),
      cause: causeOf(entry),
      call: entry.call && (entry.call.outcome === 'failure' ? 'failure' : 'success'),
      repeated: repeats > 1 ? { times: repeats, since } : undefined,
    }));
  return { entries, omitted: runs.length - entries.length };
}
