import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import type { Remark } from '../../../libs/gen/drover/v1/oversight.js';

export function remark(type: string, { kind, namespace, name }: ObjectName, detail: string): Remark {
  return { type, kind, namespace, name, detail };
}

export const findingKey = ({ type, kind, namespace, name }: Remark) =>
  [type, kind, namespace, name].join(' ');

export function inOrder(remarks: Remark[]): Remark[] {
  return remarks.toSorted((a, b) => (findingKey(a) < findingKey(b) ? -1 : 1));
}
