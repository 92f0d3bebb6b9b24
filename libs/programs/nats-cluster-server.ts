// A nats-server that can hold a replicated log. Debian 12's own is too old for that.
import { join } from 'node:path';
import { isOlder, OLDEST_CLUSTER } from '../eventlog/streams.js';
import { hasApt, unpackDebianPackage } from './debian.js';
import { findProgram } from './find.js';
import { obtainNatsServer } from './nats-server.js';
import { cacheFolder, obtain } from './obtain.js';
import { type Host, thisHost } from './run.js';

const ADVICE = `Install nats-server ${OLDEST_CLUSTER} or later (https://nats.io/download/), and set DROVER_NATS_SERVER to its path.`;

export function obtainNatsClusterServer(host: Host = thisHost): Promise<string> {
  const root = join(cacheFolder(host), 'nats-server-trixie');
  const cached = () => findProgram('nats-server', [join(root, 'usr/sbin'), join(root, 'usr/bin')]);
  const usual = async () => {
    const { path, version } = await obtainNatsServer(host);
    if (isOlder(version, OLDEST_CLUSTER)) throw new Error(`${path} is version ${version}`);
    return path;
  };
  const fromDebian13 = async () => {
    if (!hasApt(host)) return undefined;
    host.say(
      `A cluster needs nats-server ${OLDEST_CLUSTER} or later. Unpacking Debian 13's package into ${root}.`,
    );
    await unpackDebianPackage(host, 'nats-server', root, 'trixie');
    return cached();
  };
  return obtain(host, `nats-server ${OLDEST_CLUSTER}`, [usual, cached, fromDebian13], ADVICE);
}
