import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished, type TestContext } from 'vitest';
import { messageOf } from '../../libs/util/errors.js';
import { tempDirForTest } from './up.js';

/** A real file system of this size. It is mounted in a namespace of its own, which ends with the test. */
export async function smallDisk({ skip }: TestContext, mebibytes: number) {
  const point = tempDirForTest();
  const script = `mount -t tmpfs -o size=${mebibytes}m tmpfs "$0" && echo mounted && exec cat`;
  const asRoot = process.getuid?.() === 0 ? [] : ['--map-root-user'];
  const holder = spawn('unshare', [...asRoot, '--mount', 'sh', '-c', script, point]);
  onTestFinished(() => void holder.stdin.end());
  const failure = await Promise.race([
    once(holder.stdout, 'data').then(() => undefined),
    once(holder, 'exit').then(() => text(holder.stderr), messageOf),
  ]);
  if (failure !== undefined) {
    const reason = `cannot mount a tmpfs with unshare, which needs Linux and user namespaces: ${failure}`;
    if (process.env.CI === 'true') throw new Error(reason);
    console.error(`WARNING: a test of a full disk is skipped. It ${reason}`);
    skip(reason);
  }

  const path = `/proc/${holder.pid}/root${point}`;
  const ballast = join(path, 'ballast');
  return {
    path,
    /** For a program that must see it among its mounts. */
    inside: {
      point,
      nsenter: [
        '--target',
        `${holder.pid}`,
        '--mount',
        ...(asRoot.length ? ['--user', '--preserve-credentials'] : []),
      ],
    },
    fill(bytesLeft = 0): void {
      const { bavail, bsize } = statfsSync(path);
      try {
        appendFileSync(ballast, Buffer.alloc(bavail * bsize - bytesLeft));
      } catch (error) {
        // Others write too.
        if (error.code !== 'ENOSPC') throw error;
      }
    },
    makeRoom: () => rmSync(ballast),
  };
}
