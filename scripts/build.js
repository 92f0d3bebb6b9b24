import { ensureBuilt } from './lib/build.js';
import { ensureInstalled } from './lib/install.js';
import { script } from './lib/project.js';

await script(async () => {
  ensureInstalled();
  await ensureBuilt();
});
