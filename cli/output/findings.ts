import type { ObjectFinding } from '../../libs/gen/drover/v1/oversight.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { printLines } from '../terminal.js';
import { formatTable } from './table.js';

export function printFindings(heading: string, findings: ObjectFinding[]): void {
  const rows = findings.map(({ type, kind, namespace, name, detail }) => {
    const place = namespace && namespace !== DEFAULT_NAMESPACE ? `${namespace}/` : '';
    return [type, kind, place + name, detail];
  });
  printLines(formatTable([[heading, 'KIND', 'NAME', 'DETAIL'], ...rows]));
}
