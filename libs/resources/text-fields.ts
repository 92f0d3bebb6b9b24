import { CLOUDS } from '../providers/clouds.js';
import { wantsTextAt } from '../schema/walk.js';
import type { Path } from '../util/json.js';
import { infrastructureStatusSchema } from './infrastructure.js';

/**
 * Whether admission reads a number or a boolean at this path as text. A client that has the source
 * sends such a field as it was written, since `0420` and `1.10` do not survive as numbers.
 */
export function isReadAsText(kind: string, path: Path): boolean {
  if (kind === 'Infrastructure')
    return path[0] === 'status' && wantsTextAt(infrastructureStatusSchema, path.slice(1));
  const start = path.indexOf('providerSpec');
  if (start < 0 || path[start + 1] !== 'value') return false;
  const field = path.slice(start + 2);
  return Object.values(CLOUDS).some(({ schemas }) => wantsTextAt(schemas.providerSpec, field));
}
