import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './project.js';

const succeeds = (args, stdio = 'ignore') => spawnSync('docker', args, { stdio }).status === 0;

export const hasEngine = () => succeeds(['version']);
export const hasCompose = () => succeeds(['compose', 'version']);

/** Pulls the image if it is missing, and tells whether it is there now. */
export function obtainImage(image) {
  return succeeds(['image', 'inspect', image]) || succeeds(['pull', image], ['ignore', 2, 2]);
}

/** Builds the image and keeps only its layers, so that stacks which start together do not each build it. */
export function warmBuildCache() {
  const project = 'drover-test-cache';
  const only = ['--file', join(ROOT, 'docker-compose.yml'), '--env-file', devNull];
  // A failure is left for the tests to report.
  if (succeeds(['compose', ...only, '--project-name', project, 'build', 'init']))
    succeeds(['image', 'rm', '--no-prune', `${project}:local`]);
}

/** Needs the dependencies to be installed. */
export async function composeImage(service) {
  const { parse } = await import('yaml');
  return parse(readFileSync(join(ROOT, 'docker-compose.yml'), 'utf8')).services[service].image;
}
