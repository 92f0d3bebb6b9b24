import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDirForTest } from '../../test/support/up.js';
import { findProgram, pathFolders } from './find.js';
import { obtainControlPlane } from './kubernetes.js';
import { obtainMoto } from './moto.js';
import { obtainNatsServer } from './nats-server.js';
import { obtainPromtool } from './promtool.js';

/** A machine that has only the given shell scripts on its PATH. */
function machineWith(scripts: Record<string, string>) {
  const home = tempDirForTest();
  const bin = join(home, 'bin');
  mkdirSync(bin);
  for (const tool of ['mkdir', 'cp'])
    symlinkSync(findProgram(tool, pathFolders(process.env)) ?? '', join(bin, tool));
  for (const [name, body] of Object.entries(scripts)) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  }
  const said: string[] = [];
  const env: NodeJS.ProcessEnv = { PATH: bin, XDG_CACHE_HOME: home };
  return { bin, cache: join(home, 'drover'), said, env, say: (line: string) => said.push(line) };
}

const natsServer = (version: string) => `echo 'nats-server: v${version}'`;

test('the variable comes before PATH, and a wrong one is an error', async () => {
  const host = machineWith({
    'nats-server': natsServer('2.10.0'),
    newer: natsServer('2.11.0'),
    other: 'echo 1.2.3',
  });
  expect(await obtainNatsServer(host)).toEqual({ path: join(host.bin, 'nats-server'), version: '2.10.0' });
  host.env.DROVER_NATS_SERVER = join(host.bin, 'newer');
  expect((await obtainNatsServer(host)).version).toBe('2.11.0');
  host.env.DROVER_NATS_SERVER = 'other';
  await expect(obtainNatsServer(host)).rejects.toThrow('other is not nats-server');
  host.env.DROVER_NATS_SERVER = 'absent';
  await expect(obtainNatsServer(host)).rejects.toThrow('DROVER_NATS_SERVER must name a program');
});

test('a server that cannot sync each write is an error if the variable names it', async () => {
  const host = machineWith({ 'nats-server': natsServer('2.11.0'), old: natsServer('2.9.25') });
  host.env.DROVER_NATS_SERVER = 'old';
  await expect(obtainNatsServer(host)).rejects.toThrow(
    'old is version 2.9.25, which is too old. Set DROVER_NATS_SERVER to nats-server 2.10.0 or later',
  );
});

/** Has no package lists of its own. Without a version of Debian 13's, it cannot verify that archive. */
const aptWith = (versions: { system: string; debian13?: string }) => ({
  system: natsServer(versions.system),
  debian13: natsServer(versions.debian13 ?? ''),
  'apt-get': `case "$*" in
    *SourceList=*) ${versions.debian13 ? 'echo debian13 > a.deb' : 'echo "E: NO_PUBKEY" >&2; exit 100'} ;;
    *Lists=*) echo system > a.deb ;;
    *) exit 100 ;;
  esac`,
  dpkg: 'read -r from < "$2" && mkdir -p "$3/usr/sbin" && cp "$PATH/$from" "$3/usr/sbin/nats-server"',
});

function cacheNatsServer(host, version: string) {
  const folder = join(host.cache, 'nats-server/usr/sbin');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'nats-server'), `#!/bin/sh\n${natsServer(version)}\n`, { mode: 0o755 });
}

test("passes over old servers on PATH and in the cache, and unpacks Debian 13's once", async () => {
  const host = machineWith({
    'nats-server': natsServer('2.9.10'),
    ...aptWith({ system: '2.9.10', debian13: '2.10.27' }),
  });
  cacheNatsServer(host, '2.9.10');
  const expected = { path: join(host.cache, 'nats-server-trixie/usr/sbin/nats-server'), version: '2.10.27' };
  expect(await obtainNatsServer(host)).toEqual(expected);
  expect(await obtainNatsServer(host)).toEqual(expected);
  expect(host.said).toEqual([expect.stringContaining('needs no root')]);
});

test("without Debian's keys, the system's package replaces an old copy of it", async () => {
  const host = machineWith(aptWith({ system: '2.10.7' }));
  cacheNatsServer(host, '2.9.10');
  expect((await obtainNatsServer(host)).version).toBe('2.10.7');
  expect(readdirSync(host.cache)).toEqual(['nats-server']);
});

test('never settles for a package that is too old', async () => {
  const host = machineWith(aptWith({ system: '2.9.10' }));
  await expect(obtainNatsServer(host)).rejects.toThrow(/NO_PUBKEY\n.*2.9.10, which is too old\nInstall/);
});

test('a newer server is found behind one that is too old for the purpose', async () => {
  const host = machineWith({ 'nats-server': natsServer('2.10.7') });
  cacheNatsServer(host, '2.10.27');
  expect((await obtainNatsServer(host)).version).toBe('2.10.7');
  expect((await obtainNatsServer(host, '2.10.27')).version).toBe('2.10.27');
});

test('asks Homebrew where there is no apt, also to upgrade', async () => {
  const host = machineWith({
    'nats-server': natsServer('2.9.10'),
    packaged: natsServer('2.12.0'),
    brew: 'cp "$PATH/packaged" "$PATH/$2"',
  });
  expect((await obtainNatsServer(host)).version).toBe('2.12.0');
  expect(host.said).toEqual([expect.stringContaining('brew install nats-server')]);
});

test('says why it failed, and what to do', async () => {
  const host = machineWith({ 'apt-get': 'echo "E: no network" >&2; exit 100', dpkg: '' });
  await expect(obtainNatsServer(host)).rejects.toThrow(/E: no network\n.*put it on PATH/);
  expect(readdirSync(host.cache)).toEqual([]);
});

test('passes over a moto that does not start and a failing conda, for a Python environment', async () => {
  const host = machineWith({
    moto_server: 'echo "No module named flask" >&2; exit 1',
    micromamba: 'exit 1',
    works: '',
    installer: 'cp "$PATH/works" "$XDG_CACHE_HOME/drover/moto/bin/moto_server"',
    python3: 'mkdir -p "$3/bin" && cp "$PATH/installer" "$3/bin/pip"',
  });
  expect(await obtainMoto(host)).toBe(join(host.cache, 'moto/bin/moto_server'));
  expect(host.said).toEqual([expect.stringContaining('conda-forge'), expect.stringContaining('PyPI')]);
});

test.each(['promtool', 'prometheus'])("takes promtool from the system's package %s, once", async (name) => {
  const host = machineWith({
    packaged: '',
    'apt-get': `case "$*" in *update) ;; *"download ${name}") : > a.deb ;; *) exit 100 ;; esac`,
    dpkg: 'mkdir -p "$3/usr/bin" && cp "$PATH/packaged" "$3/usr/bin/promtool"',
  });
  const expected = join(host.cache, name, 'usr/bin/promtool');
  expect(await obtainPromtool(host)).toBe(expected);
  host.said.length = 0;
  expect(await obtainPromtool(host)).toBe(expected);
  expect(host.said).toEqual([]);
});

const kubernetes = (version: string) =>
  Object.fromEntries(
    ['apiserver', 'controller-manager', 'scheduler'].map((name) => [
      `kube-${name}`,
      `echo Kubernetes v${version}`,
    ]),
  );

test('takes a control plane from PATH, unless a variable names another', async () => {
  const host = machineWith({ ...kubernetes('1.33.1'), etcd: '' });
  expect(await obtainControlPlane(host)).toEqual({ kubernetes: host.bin, etcd: join(host.bin, 'etcd') });
  host.env.DROVER_KUBERNETES_BIN = host.cache;
  await expect(obtainControlPlane(host)).rejects.toThrow('DROVER_KUBERNETES_BIN must name a folder with');
});

test('passes over an old Kubernetes, and installs it and etcd from conda-forge once', async () => {
  const host = machineWith({
    ...kubernetes('1.20.5'),
    micromamba: 'mkdir -p "$5/bin" && cp "$PATH"/kube-* "$5/bin" && cp "$0" "$5/bin/etcd"',
  });
  const expected = {
    kubernetes: join(host.cache, 'kubernetes-1.34/bin'),
    etcd: join(host.cache, 'etcd/bin/etcd'),
  };
  expect(await obtainControlPlane(host)).toEqual(expected);
  expect(await obtainControlPlane(host)).toEqual(expected);
  expect(host.said).toEqual([
    expect.stringMatching(/^Kubernetes.*conda-forge/),
    expect.stringMatching(/^etcd.*conda-forge/),
  ]);
});

test('keeps nothing of a Kubernetes that failed to install, and gives each reason', async () => {
  const host = machineWith({
    ...kubernetes('1.20.5'),
    micromamba: 'mkdir -p "$5/bin"; echo offline >&2; exit 1',
  });
  await expect(obtainControlPlane(host)).rejects.toThrow(/too old: Kubernetes v1.20.5\n.*offline\nInstall/);
  expect(readdirSync(host.cache)).toEqual([]);
});
