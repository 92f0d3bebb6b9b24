import { beforeEach, onTestFinished } from 'vitest';
import { startOf } from '../../cli/local/claims.js';
import { obtainNatsServer } from '../../libs/programs/nats-server.js';
import { connectController } from '../support/commands.js';
import { SimulatorControl, TEST_CONFIG } from '../support/simulator.js';
import { until } from '../support/until.js';
import { launchUp } from '../support/up.js';

const QUICK = { DROVER_PENDING_REQUEUE: '200ms', DROVER_SIMULATOR_CONFIG: JSON.stringify(TEST_CONFIG) };

/** `drover up` needs the program, even where the other tests take NATS from a container. */
export async function skipWithoutNatsServer() {
  if (!process.env.DROVER_TEST_NATS_IMAGE) return;
  await obtainNatsServer().catch(({ message }) => {
    console.error(`WARNING: the tests of "drover up" are skipped. ${message}`);
    beforeEach(({ skip }) => skip());
  });
}

export const isAlive = (pid: number) => startOf(pid) !== undefined;

export async function startUp(dataDir: string, args: string[], env = {}) {
  const up = launchUp(dataDir, args, { env: { ...QUICK, ...env } });
  const endpoints = await up.ready();
  const fleet = connectController(endpoints.controller, dataDir);
  onTestFinished(fleet.close);
  const provisioned = (count: number) =>
    until(`${count} provisioned Machines`, async () => {
      const machines = await fleet.list('Machine');
      const done =
        machines.length === count && machines.every(({ status }) => status?.phase === 'Provisioned');
      return done && machines.map(({ spec }) => spec.providerID).sort();
    });
  return { up, endpoints, fleet, provisioned, cloud: new SimulatorControl(endpoints.simulator ?? '') };
}
