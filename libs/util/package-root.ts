import { fileURLToPath } from 'node:url';

/** Holds package.json, `dist` and `deploy`. The build puts this module in dist/chunks, at the same depth. */
export const PACKAGE_ROOT = fileURLToPath(new URL('../..', import.meta.url));
