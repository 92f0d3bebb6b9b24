import { chmodSync, chownSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDirForTest } from '../../test/support/up.js';
import { handOverIfNew } from './backup-folder.js';

// Only root can give a folder away.
test.runIf(process.getuid?.() === 0).each([
  ["root's empty folder is handed over", () => {}, [4321, 0o700]],
  ["root's folder with a file is left", (folder) => writeFileSync(join(folder, 'file'), ''), [0, 0o755]],
  ["another user's folder is left", (folder) => chownSync(folder, 1234, 1234), [1234, 0o755]],
])('%s', (_, prepare, expected) => {
  const folder = tempDirForTest();
  chmodSync(folder, 0o755);
  prepare(folder);
  handOverIfNew(folder, 4321);
  const { uid, mode } = statSync(folder);
  expect([uid, mode & 0o777]).toEqual(expected);
});
