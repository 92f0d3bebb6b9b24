import type { Finding } from '../gen/drover/v1/controller.js';
import type { Path } from '../util/json.js';

const UNKNOWN_FIELD = 'unknown field';

export const isAboutUnknownField = ({ message }: Finding): boolean => message.startsWith(UNKNOWN_FIELD);

/** Collects what is wrong with one object. `at` gives a view that files its findings under a field. */
export class Report {
  constructor(
    private readonly strict: boolean,
    readonly errors: Finding[] = [],
    readonly warnings: Finding[] = [],
    private readonly path: string[] = [],
  ) {}

  at(...path: Path): Report {
    return new Report(this.strict, this.errors, this.warnings, [...this.path, ...path.map(String)]);
  }

  error(message: string): void {
    this.errors.push({ path: this.path, message });
  }

  warn(message: string): void {
    this.warnings.push({ path: this.path, message });
  }

  unknownField(nearest: string | undefined): void {
    const hint = nearest === undefined ? '' : `; the nearest known name is "${nearest}"`;
    if (this.strict) this.error(`${UNKNOWN_FIELD}${hint}`);
    else this.warn(`${UNKNOWN_FIELD}, ignored${hint}`);
  }

  /** Calls back for each item whose key an earlier item has too. */
  eachRepeat<T>(
    items: readonly T[] | undefined,
    keyOf: (item: T) => unknown,
    found: (at: Report) => void,
  ): void {
    const seen = new Set<unknown>();
    items?.forEach((item, index) => {
      if (seen.has(keyOf(item))) found(this.at(index));
      seen.add(keyOf(item));
    });
  }
}
