import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const TYPES = {
  'index.html': 'text/html; charset=utf-8',
  'console.js': 'text/javascript; charset=utf-8',
  'console.css': 'text/css; charset=utf-8',
  'icon.svg': 'image/svg+xml',
};

export type Files = Map<string, { type: string; content: Buffer }>;

/** The built page. Its names do not change between versions, so replicas that differ still serve them all. */
export function readFiles(folder: string): Files {
  return new Map(
    Object.entries(TYPES).map(([name, type]) => [name, { type, content: readFileSync(join(folder, name)) }]),
  );
}
