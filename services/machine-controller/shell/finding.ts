import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import type { ObjectFinding } from '../../../libs/gen/drover/v1/oversight.js';

export function finding(type: string, { kind, namespace, name }: ObjectName, detail: string): ObjectFinding {
  return { type, kind, namespace, name, detail };
}

export const findingKey = ({ type, kind, namespace, name }: ObjectFinding) =>
  [type, kind, namespace, name].join(' ');

export function inOrder(findings: ObjectFinding[]): ObjectFinding[] {
  return findings.toSorted((a, b) => (findingKey(a) < findingKey(b) ? -1 : 1));
}
