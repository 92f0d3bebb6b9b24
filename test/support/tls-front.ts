import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { onTestFinished } from 'vitest';
import { startSimulator } from './simulator.js';

/** A simulator whose AWS endpoint speaks HTTPS, as the real ones do. It stops with the test. */
export async function startTlsFront() {
  const { url, caFile, control, stop } = await startSimulator();
  const pem = readFileSync(join(dirname(caFile), 'server.pem'));
  let connections = 0;
  const server = createServer({ key: pem, cert: pem }, (socket) => {
    connections++;
    pipeline(socket, connect(Number(new URL(url).port), '127.0.0.1'), socket, () => {});
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.close();
    return stop();
  });
  return {
    url: `https://127.0.0.1:${server.address().port}`,
    caFile,
    cloud: control,
    connections: () => connections,
  };
}
