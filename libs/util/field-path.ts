import type { Path } from './json.js';

const LONGEST_KEY = 120;

/** Such as `spec.taints[0].key` or `metadata.labels["example.com/pool"]`. */
export function formatPath(path: Path): string {
  const step = (key: string) => {
    if (/^\d+$/.test(key)) return `[${key}]`;
    return /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  };
  return path
    .map((key) => step(String(key).slice(0, LONGEST_KEY)))
    .join('')
    .replace(/^\./, '');
}
