import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { promises as dns } from 'node:dns';
import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import { connect, createServer as createTcpServer } from 'node:net';
import { ServerCredentials } from '@grpc/grpc-js';
import { createServer, ServerError, Status } from 'nice-grpc';
import { HealthDefinition } from 'nice-grpc-server-health';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { writeTlsFiles } from '../../test/support/nats-cluster.js';
import { makeTempDir, removeDir } from '../../test/support/processes.js';
import { until } from '../../test/support/until.js';
import { controllerSettings } from './catalog.js';
import { connectGrpc, PeerUnreachable } from './grpc-client.js';
import { loadSettings } from './settings.js';
import { readAuthority, readServerPair } from './tls-files.js';

async function replica({ host = '127.0.0.1', port = 0, tls = undefined } = {}) {
  const server = createServer();
  const state = {
    calls: 0,
    ready: true,
    port,
    address: '',
    busy: undefined,
    kill: () => server.forceShutdown(),
  };
  const check = async () => {
    state.calls++;
    await state.busy;
    if (!state.ready) throw new ServerError(Status.UNAVAILABLE, 'waiting for NATS');
    return { status: 1 };
  };
  server.add(HealthDefinition, { check, list: check, async *watch() {} });
  const pair = tls && { cert_chain: readFileSync(tls.certFile), private_key: readFileSync(tls.keyFile) };
  state.port = await server.listen(`${host}:${port}`, pair && ServerCredentials.createSsl(null, [pair]));
  state.address = `${host}:${state.port}`;
  onTestFinished(state.kill);
  return state;
}

/** Leads to a replica. A connection that is open or made while it hangs never carries anything again. */
async function hangable({ port }) {
  const sockets = [];
  let hung = false;
  const server = createTcpServer((socket) => {
    const pair = hung ? [socket] : [socket, connect(port, '127.0.0.1')];
    for (const each of pair) sockets.push(each.on('error', () => 'a client may reset it'));
    if (!hung) socket.pipe(pair[1]).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    port: server.address().port,
    connections: () => sockets.length,
    hang() {
      hung = true;
      for (const socket of sockets) socket.unpipe().pause();
    },
    reboot() {
      hung = false;
    },
  };
}

/** Answers every look-up in this process with these hosts, or with a failure while there are none. */
function stubDns(...hosts: string[]) {
  const records = { hosts, lookUps: 0 };
  const spy = vi.spyOn(dns, 'lookup').mockImplementation(async () => {
    records.lookUps++;
    if (records.hosts.length === 0) throw new Error('getaddrinfo ENOTFOUND');
    return records.hosts.map((address) => ({ address, family: 4 }));
  });
  onTestFinished(() => spy.mockRestore());
  return records;
}

function connection(address: string, rest = {}) {
  const peer = { address, token: 'token', actor: 'test', deadlineMs: 10_000, connectMs: 10_000, ...rest };
  const opened = connectGrpc(HealthDefinition, peer);
  onTestFinished(opened.close);
  return opened;
}

function caller(address: string, rest = {}) {
  const { client } = connection(address, rest);
  return () => client.check({});
}

function tlsFiles(name: string) {
  const folder = makeTempDir();
  onTestFinished(() => removeDir(folder));
  return writeTlsFiles(folder, name);
}

const untilServedBy = (server, call) => {
  const before = server.calls;
  return until('a call to that replica', async () => (await call()) && server.calls > before, {
    timeoutMs: 15_000,
  });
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

test('a connection that never opens is given up, so a replica that hung is used again', async () => {
  const server = await replica();
  const front = await hangable(server);
  front.hang();
  const answered = caller(`127.0.0.1:${front.port}`)();
  await until('the first connection', front.connections);
  front.reboot();
  await answered;
  expect(server.calls).toBe(1);
});

/** Accepts connections, and neither answers nor closes them. */
async function mute() {
  const accepted = [];
  const server = createTcpServer({ allowHalfOpen: true }, (socket) =>
    accepted.push(socket.on('error', () => 'a client may reset it').resume()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of accepted) socket.destroy();
  });
  return {
    address: `127.0.0.1:${server.address().port}`,
    accepted: () => accepted.length,
    open: () => accepted.filter((socket) => !socket.readableEnded && !socket.destroyed).length,
  };
}

/** Counts this process's own ends, since a server cannot tell a closed socket from a half-closed one. */
function socketsTo(address: string) {
  const sockets = [];
  const note = ({ socket }) =>
    socket.once('connect', () => address.endsWith(`:${socket.remotePort}`) && sockets.push(socket));
  subscribe('net.client.socket', note);
  onTestFinished(() => void unsubscribe('net.client.socket', note));
  return { made: () => sockets.length, open: () => sockets.filter(({ destroyed }) => !destroyed).length };
}

test.each(['without', 'with'])('redials of a hung replica leave one socket open, %s TLS', async (tls) => {
  const server = await mute();
  const own = socketsTo(server.address);
  const caFile = tls === 'with' ? (await tlsFiles('own')).caFile : undefined;
  const { client, close } = connection(server.address, { connectMs: 0, caFile });
  const realNow = performance.now.bind(performance);
  let skipped = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => realNow() + skipped);
  onTestFinished(() => clock.mockRestore());

  for (let dials = 1; dials <= 5; dials++, skipped += 5000) {
    await expect(client.check({})).rejects.toThrow(PeerUnreachable);
    await until('the next connection', () => server.accepted() >= dials && own.made() >= dials);
  }
  expect(own.open()).toBe(1);
  await until('one open connection', () => server.open() === 1);
  close();
  expect(own.open()).toBe(0);
  await until('no open connection', () => server.open() === 0);
});

test('the socket to a replica that hung after it had served is closed too', async () => {
  const front = await hangable(await replica());
  const address = `127.0.0.1:${front.port}`;
  const own = socketsTo(address);
  const { client, close } = connection(address);
  await client.check({});
  front.hang();
  expect(own.open()).toBe(1);
  close();
  await until('no open connection', () => own.open() === 0);
});

test('a slow call outlasts the limit on a handshake, and the closing of its channel', async () => {
  const server = await replica();
  const { client, close } = connection(server.address);
  let answer = () => {};
  server.busy = new Promise((resolve) => {
    answer = resolve;
  });
  const calls = [client.check({})];
  await until('the first call', () => server.calls === 1);
  const realNow = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => realNow() + 60_000);
  onTestFinished(() => clock.mockRestore());
  calls.push(client.check({}));
  await until('the second call', () => server.calls === 2);
  close();
  answer();
  expect(await Promise.all(calls)).toEqual([{ status: 1 }, { status: 1 }]);
});

// Elsewhere only 127.0.0.1 is on loopback.
describe.skipIf(process.platform !== 'linux')('behind one name', () => {
  const [ONE, TWO, THREE] = ['127.0.0.1', '127.0.0.2', '127.0.0.3'];

  async function twoReplicas(tls = undefined) {
    const first = await replica({ tls });
    const second = await replica({ host: TWO, port: first.port, tls });
    return { first, second, name: `localhost:${first.port}` };
  }

  test('calls go on when a replica is killed, and the certificate is checked for the name', async () => {
    const tls = await tlsFiles('own');
    const { first, second, name } = await twoReplicas(tls);
    stubDns(ONE, TWO);
    const call = caller(name, { caFile: tls.caFile });
    await untilServedBy(first, call);
    first.kill();
    await untilServedBy(second, call);

    const misnamed = caller(`other.invalid:${first.port}`, { caFile: tls.caFile, connectMs: 500 });
    await expect(misnamed()).rejects.toThrow(PeerUnreachable);
  });

  test('calls go on within 10 s when a replica hangs', async () => {
    const first = await replica();
    const front = await hangable(first);
    const second = await replica({ host: TWO, port: front.port });
    stubDns(ONE, TWO);
    const call = caller(`localhost:${front.port}`);
    await untilServedBy(first, call);
    front.hang();
    await expect(call()).rejects.toMatchObject({ code: Status.UNAVAILABLE });
    const before = second.calls;
    await call();
    expect(second.calls).toBe(before + 1);
  });

  test('a replica that cannot serve is passed over', async () => {
    const { first, second, name } = await twoReplicas();
    stubDns(ONE, TWO);
    const call = caller(name);
    await untilServedBy(first, call);
    first.ready = false;
    await untilServedBy(second, call);
  });

  test('clients use the same replica, in whatever order the addresses come', async () => {
    const { first, second, name } = await twoReplicas();
    stubDns(TWO, ONE);
    const call = caller(name);
    await untilServedBy(first, call);
    const before = second.calls;
    for (let count = 0; count < 5; count++) await call();
    expect(second.calls).toBe(before);
  });

  test('a new replica is found while the only known one does not answer', async () => {
    const front = await hangable(await replica());
    front.hang();
    const records = stubDns(ONE);
    const answered = caller(`localhost:${front.port}`)();
    await until('the first connection', front.connections);
    const added = await replica({ host: THREE, port: front.port });
    records.hosts = [THREE];
    await answered;
    expect(added.calls).toBe(1);
  });

  test('a replica that has left the name, or whose name fails, serves only while no other does', async () => {
    const { first, second, name } = await twoReplicas();
    const records = stubDns(ONE);
    const call = caller(name);
    await untilServedBy(first, call);
    records.hosts = [TWO];
    await untilServedBy(second, call);

    records.hosts = [];
    const { lookUps } = records;
    await until('a failed look-up', async () => (await call()) && records.lookUps > lookUps);
    await untilServedBy(second, call);
    second.kill();
    await untilServedBy(first, call);
  });

  test('a name that is unknown is reported as such', async () => {
    stubDns();
    await expect(caller('other.invalid:7400', { connectMs: 100 })()).rejects.toThrow(
      'nothing answers at other.invalid:7400 (getaddrinfo ENOTFOUND)',
    );
  });
});

test('a renewed authority is read without a restart', async () => {
  const [old, renewed] = [await tlsFiles('old'), await tlsFiles('renewed')];
  const server = await replica({ tls: renewed });
  const call = caller(server.address, { caFile: old.caFile, connectMs: 500 });
  await expect(call()).rejects.toThrow(PeerUnreachable);
  copyFileSync(renewed.caFile, old.caFile);
  await untilServedBy(server, call);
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
