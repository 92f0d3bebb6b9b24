import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createTcpServer } from 'node:net';
import { ServerCredentials } from '@grpc/grpc-js';
import { createServer } from 'nice-grpc';
import { expect, onTestFinished, test } from 'vitest';
import { initDataFolder } from '../../cli/local/data-folder.js';
import { writeTlsFiles } from '../support/nats-cluster.js';
import { makeTempDir, removeDir, runDrover } from '../support/processes.js';

test('a command ends once it has its answer, though another replica hangs', async () => {
  const dataDir = makeTempDir();
  onTestFinished(() => removeDir(dataDir));
  initDataFolder(dataDir, false);
  const { caFile, certFile, keyFile } = await writeTlsFiles(dataDir, 'grpc');

  const hung = createTcpServer((socket) => void sockets.push(socket.on('error', () => 'the CLI has ended')));
  const sockets = [];
  await once(hung.listen(0, '127.0.0.1'), 'listening');
  // It serves nothing, but says so.
  const answering = createServer();
  const pair = { cert_chain: readFileSync(certFile), private_key: readFileSync(keyFile) };
  const port = await answering.listen('127.0.0.1:0', ServerCredentials.createSsl(null, [pair]));
  onTestFinished(() => {
    answering.forceShutdown();
    hung.close();
    for (const socket of sockets) socket.destroy();
  });

  const controllers = `127.0.0.1:${hung.address().port},127.0.0.1:${port}`;
  const env = { DROVER_CONTROLLER: controllers, DROVER_GRPC_CA_FILE: caFile };
  const dialed = once(hung, 'connection').then(() => Date.now());
  const { code, stderr } = await runDrover(dataDir, ['get', 'machines'], { env });
  expect([code, stderr]).toEqual([1, expect.stringContaining('does not implement')]);
  expect(Date.now() - (await dialed)).toBeLessThan(10_000);
});
