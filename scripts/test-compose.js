import './build.js';
import { composeImage, hasCompose, hasEngine, obtainImage, warmBuildCache } from './lib/docker.js';
import { script } from './lib/project.js';

await script(async () => {
  if (!hasEngine())
    throw new Error('the compose tests need a Docker engine, and "docker version" finds none');
  if (!hasCompose()) throw new Error('the compose tests need Docker Compose 2, as "docker compose"');

  const grafana = await composeImage('grafana');
  if (process.env.DROVER_TEST_WITHOUT_GRAFANA || !obtainImage(grafana)) {
    process.env.DROVER_TEST_WITHOUT_GRAFANA = '1';
    console.error(`WARNING: ${grafana} cannot be had, so Grafana is left out. Its queries are still tested.`);
  }
  warmBuildCache();
  // Here, and not under a test's time limit.
  const { CHROMIUM_VARIABLE, obtainChromium } = await import('../dist/libs/programs/chromium.js');
  process.env[CHROMIUM_VARIABLE] = await obtainChromium();
});

process.argv.splice(2, 0, 'run', '--mode', 'compose');
await import('../node_modules/vitest/vitest.mjs');
