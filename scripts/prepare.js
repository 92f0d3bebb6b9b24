// npm runs this before it packs the project or installs it from git, and after an install in a checkout.
import { ensureBuilt } from './lib/build.js';
import { ensureInstalled, isInstalled } from './lib/install.js';
import { script } from './lib/project.js';

const { env } = process;

await script(async () => {
  if (!isInstalled()) {
    // npm passes --global on to the install in its temporary clone, and the two overwrite each other's files.
    if (env._PACOTE_NO_PREPARE_ && env.npm_config_global === 'true') {
      throw new Error(
        'npm cannot build a package from git during a global install. ' +
          'Run "npm pack git+URL", then "npm install --global" on the file that it names.',
      );
    }
    // "npm ci --omit=dev" asks for no compiler, and sets NODE_ENV to say so.
    if (['ci', 'install'].includes(env.npm_command) && env.NODE_ENV === 'production') return;
  }
  ensureInstalled();
  await ensureBuilt();
});
