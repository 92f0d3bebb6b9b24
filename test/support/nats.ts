import { pino } from 'pino';
import { natsConfig, natsProbe, natsUrl, prepareNats } from '../../cli/local/nats.js';
import { Ports } from '../../cli/local/ports.js';
import { type Bus, openBus } from '../../libs/eventlog/bus.js';
import { obtainNatsServer } from '../../libs/programs/nats-server.js';
import { ensureCredential } from '../../libs/service/data-dir.js';
import { makeTempDir, removeDir, testProcess } from './processes.js';

/** A real nats-server, set up as `drover up` does it, in a data folder of its own. */
export async function startNats() {
  const dataDir = makeTempDir();
  const token = ensureCredential(dataDir, 'nats-token');
  const ports = new Ports();
  const port = await ports.reserve();
  const image = process.env.DROVER_TEST_NATS_IMAGE;
  const server = image
    ? await natsContainer(image, port, token)
    : testProcess(prepareNats(await obtainNatsServer(), dataDir, port));
  await server.start();
  const url = natsUrl(port);
  const buses: Bus[] = [];
  return {
    ...server,
    url,
    token,
    dataDir,
    /** It is closed with the server. */
    async openBus(): Promise<Bus> {
      const bus = await openBus({ url, token, name: 'test', log: pino({ level: 'silent' }) });
      buses.push(bus);
      return bus;
    },
    async stop(): Promise<void> {
      await Promise.all(buses.map((bus) => bus.close()));
      await server.dispose();
      ports.release();
      removeDir(dataDir);
    },
  };
}

async function natsContainer(image: string, port: number, token: string) {
  // Loaded only here, since testcontainers would slow the start of every test file.
  const { testContainer } = await import('./container.js');
  return testContainer({
    name: 'nats',
    image,
    port: { container: 4222, host: port },
    files: { '/server.conf': natsConfig({ listen: '0.0.0.0:4222', token }) },
    command: ['--config', '/server.conf', '--store_dir', '/data'],
    probe: natsProbe(port, token),
  });
}
