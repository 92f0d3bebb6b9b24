import './build.js';
import { composeImage, hasEngine, obtainImage } from './lib/docker.js';
import { script } from './lib/project.js';

const MOTO_IMAGE = 'motoserver/moto:5.1.22';

/** Has the tests run a missing program as a container, if Docker can. */
function takeFromDocker(name, variable, image) {
  if (!hasEngine() || !obtainImage(image)) return false;
  console.error(`${name} is not installed, so the tests run ${image} instead.`);
  process.env[variable] = image;
  return true;
}

// Obtained once here, and not by each test file under its time limit.
await script(async () => {
  const { findNatsServer, obtainNatsServer } = await import('../dist/libs/programs/nats-server.js');
  const { MOTO_VARIABLE, findMoto, obtainMoto } = await import('../dist/libs/programs/moto.js');
  const { PROMTOOL_VARIABLE, obtainPromtool } = await import('../dist/libs/programs/promtool.js');
  const { HELM_VARIABLE, OC_VARIABLE, obtainHelm, obtainOc } = await import(
    '../dist/libs/programs/clients.js'
  );
  const kubernetes = await import('../dist/libs/programs/kubernetes.js');

  // These two lists run side by side. Installs by conda share its package cache, so they stay in one.
  const fromConda = async () => {
    const moto = await findMoto();
    if (moto || !takeFromDocker('moto', 'DROVER_TEST_MOTO_IMAGE', MOTO_IMAGE)) {
      process.env[MOTO_VARIABLE] = moto ?? (await obtainMoto());
    }
    process.env[HELM_VARIABLE] = await obtainHelm();
    process.env[OC_VARIABLE] = await obtainOc();
    const controlPlane = await kubernetes.obtainControlPlane();
    process.env[kubernetes.KUBERNETES_VARIABLE] = controlPlane.kubernetes;
    process.env[kubernetes.ETCD_VARIABLE] = controlPlane.etcd;
  };
  const fromSystem = async () => {
    const natsImage = await composeImage('nats');
    if ((await findNatsServer()) || !takeFromDocker('nats-server', 'DROVER_TEST_NATS_IMAGE', natsImage)) {
      await obtainNatsServer();
    }
    process.env[PROMTOOL_VARIABLE] = await obtainPromtool();
    if (process.argv.some((argument) => ['soak', 'package', 'bench'].includes(argument))) {
      const { CHROMIUM_VARIABLE, obtainChromium } = await import('../dist/libs/programs/chromium.js');
      process.env[CHROMIUM_VARIABLE] = await obtainChromium();
    }
  };
  // Neither is left half done by the other's failure.
  const outcomes = await Promise.allSettled([fromConda(), fromSystem()]);
  for (const { reason } of outcomes) if (reason) throw reason;
});

process.argv.splice(2, 0, 'run');
await import('../node_modules/vitest/vitest.mjs');
