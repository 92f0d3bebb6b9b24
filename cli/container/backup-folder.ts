import { chmodSync, chownSync, readdirSync, statSync } from 'node:fs';

/** Docker makes a missing host folder for root. Any other folder is somebody's own, and stays as it is. */
export function handOverIfNew(folder: string, uid: number): boolean {
  if (statSync(folder).uid !== 0 || readdirSync(folder).length > 0) return false;
  chmodSync(folder, 0o700);
  chownSync(folder, uid, uid);
  return true;
}
