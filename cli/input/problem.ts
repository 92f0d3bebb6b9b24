import { formatPath } from '../../libs/util/field-path.js';
import type { Path } from '../../libs/util/json.js';

/** A fault in a file, found before anything is sent. */
export class InputError extends Error {
  constructor(
    message: string,
    readonly line?: number,
    readonly path: Path = [],
  ) {
    super(message);
  }
}

/** Ends the reading of the whole file, where another InputError costs one document. */
export class LimitExceeded extends InputError {}

export interface Problem {
  file: string;
  line?: number;
  /** Such as `MachineSet workers`. */
  object?: string;
  path: Path;
  message: string;
}

export function formatProblem({ file, line, object, path, message }: Problem): string {
  return [line ? `${file}:${line}` : file, object, formatPath(path), message].filter(Boolean).join(': ');
}
