import { readFileSync } from 'node:fs';
import { ServerCredentials } from '@grpc/grpc-js';
import { createServer, ServerError, Status } from 'nice-grpc';
import { HealthDefinition } from 'nice-grpc-server-health';
import { expect, onTestFinished, test } from 'vitest';
import { writeTlsFiles } from '../../test/support/nats-cluster.js';
import { makeTempDir, removeDir } from '../../test/support/processes.js';
import { until } from '../../test/support/until.js';
import { controllerSettings } from './catalog.js';
import { connectGrpc, PeerUnreachable } from './grpc-client.js';
import { loadSettings } from './settings.js';
import { readAuthority, readServerPair } from './tls-files.js';

async function replica({ port = 0, tls = undefined } = {}) {
  const server = createServer();
  const state = { calls: 0, ready: true, port, address: '', kill: () => server.forceShutdown() };
  const check = async () => {
    state.calls++;
    if (!state.ready) throw new ServerError(Status.UNAVAILABLE, 'waiting for NATS');
    return { status: 1 };
  };
  server.add(HealthDefinition, { check, list: check, async *watch() {} });
  const pair = tls && { cert_chain: readFileSync(tls.certFile), private_key: readFileSync(tls.keyFile) };
  state.port = await server.listen(`127.0.0.1:${port}`, pair && ServerCredentials.createSsl(null, [pair]));
  state.address = `127.0.0.1:${state.port}`;
  onTestFinished(state.kill);
  return state;
}

function caller(address: string, rest = {}) {
  const peer = { address, token: 'token', actor: 'test', deadlineMs: 10_000, connectMs: 10_000, ...rest };
  const { client, close } = connectGrpc(HealthDefinition, peer);
  onTestFinished(close);
  return () => client.check({});
}

function tlsFiles(name: string) {
  const folder = makeTempDir();
  onTestFinished(() => removeDir(folder));
  return writeTlsFiles(folder, name);
}

const untilServedBy = (server, call) => {
  const before = server.calls;
  return until('a call to that replica', async () => (await call()) && server.calls > before);
};

test('calls go to the first replica, to the next while it is away, and then back', async () => {
  const [first, second] = [await replica(), await replica()];
  const call = caller(`${first.address}, ${second.address}`);
  await untilServedBy(first, call);
  const before = second.calls;
  for (let count = 0; count < 5; count++) await call();
  expect(second.calls).toBe(before);

  first.kill();
  await untilServedBy(second, call);
  await untilServedBy(await replica({ port: first.port }), call);
});

test('a replica that cannot serve is passed over, and the refused call is not sent again', async () => {
  const [first, second] = [await replica(), await replica()];
  const call = caller(`${first.address},${second.address}`);
  await untilServedBy(first, call);
  const before = second.calls;
  first.ready = false;
  await expect(call()).rejects.toThrow('waiting for NATS');
  expect(second.calls).toBe(before);
  await call();
  expect(second.calls).toBe(before + 1);
});

test('with an authority, only a server with its certificate gets the token', async () => {
  const [own, other] = [await tlsFiles('own'), await tlsFiles('other')];
  const [trusted, stranger, plain] = [
    await replica({ tls: own }),
    await replica({ tls: other }),
    await replica(),
  ];
  const refused = caller(`${stranger.address},${plain.address}`, { caFile: own.caFile, connectMs: 500 })();
  await expect(refused).rejects.toThrow(PeerUnreachable);
  await expect(refused).rejects.toThrow(`with a certificate for that host from ${own.caFile}`);
  await caller(`${stranger.address},${plain.address},${trusted.address}`, { caFile: own.caFile })();
  expect([stranger.calls, plain.calls, trusted.calls]).toEqual([0, 0, 1]);
});

test('a wrong setting is refused by name', async () => {
  const [own, other] = [await tlsFiles('own'), await tlsFiles('other')];
  const pair = (grpcCertFile, grpcKeyFile) => () => readServerPair({ grpcCertFile, grpcKeyFile });
  expect(pair(own.certFile, '')).toThrow('must be set together');
  expect(pair(own.certFile, other.keyFile)).toThrow('must name a PEM certificate and its key');
  expect(pair(`${own.certFile}.gone`, own.keyFile)).toThrow('cannot read DROVER_GRPC_CERT_FILE');
  expect(() => readAuthority('natsCaFile', own.keyFile)).toThrow(
    'DROVER_NATS_CA_FILE must name a file of PEM',
  );
  const wrong = { DROVER_NATS_REPLICAS: '1.5', DROVER_NATS_USER: 'a.>', DROVER_AWS_ACTUATOR: 'a:1,' };
  for (const [name, value] of Object.entries(wrong))
    expect(() => loadSettings(controllerSettings, [], { [name]: value })).toThrow(name);
});
