import type { Target } from '../client/targets.js';
import type { SelectOptions } from '../options.js';
import type { TableStyle } from '../output/objects.js';

export interface GetOptions extends SelectOptions {
  output?: 'wide' | 'json' | 'yaml' | 'name';
  headers: boolean;
  at?: number;
  sortBy?: string[];
  showLabels?: boolean;
  labelColumns?: string[];
  watch?: boolean;
  watchOnly?: boolean;
  outputWatchEvents?: boolean;
}

export function styleOf(targets: Target[], options: GetOptions): TableStyle {
  return {
    wide: options.output === 'wide',
    headers: options.headers,
    withNamespace: options.allNamespaces ?? false,
    withKind: new Set(targets.map(({ kind }) => kind)).size > 1,
    withLabels: options.showLabels ?? false,
    labelColumns: options.labelColumns ?? [],
  };
}
