// The chart needs files of its own, since Flux and npm drop symbolic links.
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './lib/project.js';

const COPY = join(ROOT, 'deploy/helm/drover/rules');

rmSync(COPY, { recursive: true, force: true });
cpSync(join(ROOT, 'deploy/prometheus/rules'), COPY, { recursive: true });
