// A release's data folders and backups open whole in today's programs. See "Stored data" in docs/internals/log.md.
import { describe, expect, it, onTestFinished } from 'vitest';
import { initDataFolder } from '../../cli/local/data-folder.js';
import { natsUrl, prepareNats } from '../../cli/local/nats.js';
import { Ports } from '../../cli/local/ports.js';
import { reserveAddresses, serviceSpec } from '../../cli/up/services.js';
import { obtainNatsServer } from '../../libs/programs/nats-server.js';
import { skipWithoutNatsServer } from '../soak/up.fixture.js';
import { connectController } from '../support/commands.js';
import { cleanEnv, DIST, runDrover, testProcess } from '../support/processes.js';
import { tempDirForTest } from '../support/up.js';
import { backupOf, hasBackup, recordedStores, servedObjects, storedObjects, unpackStore } from './stores.js';

await skipWithoutNatsServer();

/** Runs NATS and the controller on the folder. No actuator answers, so no cloud changes what is served. */
async function open(dataDir: string) {
  initDataFolder(dataDir, true);
  const ports = new Ports();
  onTestFinished(() => ports.release());
  const port = await ports.reserve();
  const addresses = await reserveAddresses({ reserve: () => ports.reserve() });
  const wiring = { dist: DIST, dataDir, natsUrl: natsUrl(port), addresses, env: cleanEnv() };
  const nats = testProcess(prepareNats(await obtainNatsServer(), dataDir, port));
  const controller = testProcess(serviceSpec('machine-controller', wiring));
  for (const program of [nats, controller]) {
    onTestFinished(program.dispose);
    await program.start();
  }
  const { grpc, http } = addresses['machine-controller'];
  const client = connectController(grpc, dataDir);
  onTestFinished(client.close);
  const withheld = await runDrover(dataDir, ['withheld', '--controller', grpc, '-o', 'json']);
  const readiness = await fetch(`http://${http}/readyz`);
  expect(readiness.status).toBe(200);
  expect(`${await readiness.text()}\n${controller.logs()}`).not.toMatch(/damaged/);
  return {
    objects: await servedObjects(client.controller),
    observeOnly: JSON.parse(withheld.stdout).observeOnly,
  };
}

/** Without what a restore, or a cloud that is out of reach, changes. */
const lasting = (objects) =>
  objects
    .map(
      ({
        metadata: { resourceVersion, ...metadata },
        status: { conditions, lastUpdated, ...status } = {},
        ...rest
      }) => ({
        ...rest,
        metadata,
        status,
      }),
    )
    .toSorted((a, b) => a.metadata.uid.localeCompare(b.metadata.uid));

describe.each(recordedStores())('%s', (store) => {
  // A later version may serve more fields, but none that differs.
  const expectObjects = (objects) => expect(lasting(objects)).toMatchObject(lasting(storedObjects(store)));

  it('opens as a data folder with every object, and Drover acts on it', async () => {
    const dataDir = tempDirForTest();
    unpackStore(store, dataDir);
    const { objects, observeOnly } = await open(dataDir);
    expectObjects(objects);
    expect(observeOnly).toBe(false);
  });

  if (!hasBackup(store)) return;
  it('is restored from its backup with every object, to be reviewed', async () => {
    const dataDir = tempDirForTest();
    const env = { DROVER_NATS_SERVER: (await obtainNatsServer()).path };
    expect(await runDrover(dataDir, ['restore', backupOf(store)], { env })).toMatchObject({ code: 0 });
    const { objects, observeOnly } = await open(dataDir);
    expectObjects(objects);
    expect(observeOnly).toBe(true);
  });
});
