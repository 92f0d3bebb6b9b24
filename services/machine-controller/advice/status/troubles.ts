// Makes one trouble of all the symptoms that have one cause.

import { type Point, Severity, type Trouble } from '../../../../libs/gen/drover/v1/advice.js';
import { ErrorClass, type ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import { ownerUidOf } from '../../../../libs/model/fleet/machine-index.js';
import { groupBy } from '../../../../libs/util/collections.js';
import { compareText, counted } from '../../../../libs/util/text.js';
import { generalized } from '../explain/point.js';
import type { Symptom } from './symptoms.js';

const WORST_FIRST: Severity[] = [Severity.CRITICAL, Severity.ERROR, Severity.WARNING];
const MOST_VARIANTS = 3;

type Symptoms = [Symptom, ...Symptom[]];

export function troublesIn(symptoms: Symptom[]): Trouble[] {
  // By name, so that a view that is kept live holds still.
  const sorted = symptoms.toSorted((a, b) => compareText(a.object?.name ?? '', b.object?.name ?? ''));
  return [...groupBy(sorted, causeOf).values()]
    .map(troubleOf)
    .sort((a, b) => rankOf(a.severity) - rankOf(b.severity) || reachOf(b) - reachOf(a));
}

const rankOf = (severity: Severity) => WORST_FIRST.indexOf(severity);
const reachOf = ({ objectCount }: Trouble) => objectCount || Number.MAX_SAFE_INTEGER;

/** What has one remedy has one cause. The remedy for a credential names the secret. */
function causeOf({ point: { error, cause, advice, text, about }, object, machine }: Symptom): string {
  if (!error) return advice ? cause || advice : `${cause} ${text}`;
  if (error.errorClass === ErrorClass.AUTH) return advice;
  // These are faults of one template, such as its image or its size in its zone.
  const isOwn = error.errorClass === ErrorClass.INVALID || error.errorClass === ErrorClass.CAPACITY;
  const owner =
    object?.kind === 'Network' ? `Network ${object.name}` : about || ownerUidOf(machine) || object?.uid;
  return JSON.stringify([error.code, advice, isOwn && owner]);
}

function severityOf({ severity, error }: Point): Severity {
  if (severity !== Severity.UNSPECIFIED) return severity;
  if (error?.errorClass === ErrorClass.AUTH) return Severity.CRITICAL;
  return error && error.errorClass !== ErrorClass.THROTTLED ? Severity.ERROR : Severity.WARNING;
}

function troubleOf(symptoms: Symptoms): Trouble {
  const variants = [...groupBy(symptoms, ({ point, machine }) => generalized(point.text, machine)).values()];
  const [[lead] = symptoms, ...others] = variants.sort((a, b) => b.length - a.length);
  const objects = [...new Set([lead, ...symptoms].flatMap(({ object }) => object ?? []))];
  const severities = new Set(symptoms.map(({ point }) => severityOf(point)));
  const also = others.filter(([{ object }]) => object || !lead.object);
  const untold = also.length - MOST_VARIANTS;
  return {
    severity: WORST_FIRST.find((each) => severities.has(each)) ?? Severity.WARNING,
    about: describe(objects),
    text: sentenceOf(lead.point),
    also: [
      ...also
        .slice(0, MOST_VARIANTS)
        .map(
          ([{ object, point }]) => `${object ? `${object.kind} ${object.name}: ` : ''}${sentenceOf(point)}`,
        ),
      ...(untold > 0 ? [`There are ${untold} more like these.`] : []),
    ],
    error: lead.point.error,
    nextAttemptAt: symptoms.reduce(
      (soonest, { point: { nextAttemptAt: at } }) =>
        at > 0 && (soonest === 0 || at < soonest) ? at : soonest,
      0,
    ),
    advice: lead.point.advice,
    objects,
    objectCount: objects.length,
  };
}

const sentenceOf = ({ about, text }: Point) => (about ? `${about}: ${text}` : text);

function describe(objects: ObjectRef[]): string {
  const byKind = [...groupBy(objects, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  const parts = byKind.map(([kind, [first, ...others]]) =>
    others.length > 0 ? counted(others.length + 1, kind) : `${kind} ${first.name}`,
  );
  return new Intl.ListFormat('en-GB').format(parts);
}
