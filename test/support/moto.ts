import { httpProbe } from '../../cli/local/child.js';
import { LOOPBACK, Ports } from '../../cli/local/ports.js';
import { obtainMoto } from '../../libs/programs/moto.js';
import { cleanEnv, testProcess } from './processes.js';

export async function startMoto(env: Record<string, string> = {}) {
  const ports = new Ports();
  const port = await ports.reserve();
  const url = `http://${LOOPBACK}:${port}`;
  const moto = { name: 'moto', probe: httpProbe(`${url}/moto-api/data.json`) };
  const image = process.env.DROVER_TEST_MOTO_IMAGE;
  const server = image
    ? (await import('./container.js')).testContainer({
        ...moto,
        image,
        env,
        port: { container: 5000, host: port },
      })
    : testProcess({
        ...moto,
        run: { program: await obtainMoto(), args: ['--host', LOOPBACK, '--port', String(port)] },
        env: { ...cleanEnv(url), ...env },
      });
  await server.start();
  return {
    url,
    async stop(): Promise<void> {
      await server.dispose();
      ports.release();
    },
  };
}
