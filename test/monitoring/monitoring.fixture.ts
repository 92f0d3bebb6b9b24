import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { obtainPromtool } from '../../libs/programs/promtool.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Paths are from the project's root. */
export const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
export const readYaml = (path: string) => parse(read(path));
export const filesIn = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: true }).map((file) => `${folder}/${file}`);

/** A failure carries the whole report, which says what was expected and what was found. */
export async function promtool(...args: string[]): Promise<string> {
  const program = await obtainPromtool();
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd: ROOT }, (error, stdout) =>
      error ? reject(new Error(`${error.message}${stdout}`)) : resolve(stdout),
    );
  });
}

export const seriesIn = (text: string): string[] => [
  ...new Set(text.match(/\b(?:drover|mapi|cluster_autoscaler)_[a-z_]*[a-z]\b/g)),
];
