// The browser in which the tests open the web console.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasApt, unpackDebianPackages } from './debian.js';
import { configuredProgram, findProgram, pathFolders } from './find.js';
import { cacheFolder, obtain } from './obtain.js';
import { type Host, run, thisHost } from './run.js';

export const CHROMIUM_VARIABLE = 'DROVER_CHROMIUM';
const ADVICE = `Install Chromium or Chrome, and put it on PATH or set ${CHROMIUM_VARIABLE} to its path.`;
const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'Google Chrome'];
const MACOS_FOLDER = '/Applications/Google Chrome.app/Contents/MacOS';
const PACKAGES = ['chromium', 'chromium-common', 'fonts-dejavu-core'];

/** Debian's own launcher looks for the browser, its libraries and its fonts under the real root. */
const LAUNCHER = `#!/bin/sh
root=$(dirname "$0")
for folder in "$root"/lib/*-linux-* "$root"/usr/lib/*-linux-* "$root"/usr/lib/*-linux-*/pulseaudio; do
  LD_LIBRARY_PATH="$folder\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
export LD_LIBRARY_PATH FONTCONFIG_FILE="$root/fonts.conf"
exec "$root/usr/lib/chromium/chromium" "$@"
`;
const FONTS =
  '<fontconfig><dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>\n';

export async function obtainChromium(host: Host = thisHost): Promise<string> {
  const configured = configuredProgram(CHROMIUM_VARIABLE, host.env);
  if (configured) return configured;

  const root = join(cacheFolder(host), 'chromium');
  const launcher = join(root, 'chromium');
  const installed = () =>
    NAMES.flatMap((name) => findProgram(name, [...pathFolders(host.env), MACOS_FOLDER]) ?? [])[0];
  const cached = () => (existsSync(launcher) ? launcher : undefined);
  const fromApt = async () => {
    if (!hasApt(host)) return undefined;
    host.say(`Chromium is not on PATH. Trying the system's package, unpacked into ${root}.`);
    await unpackDebianPackages(host, PACKAGES, root, async (draft) => {
      await writeFile(join(draft, 'fonts.conf'), FONTS);
      await writeFile(join(draft, 'chromium'), LAUNCHER, { mode: 0o755 });
      await run(host, join(draft, 'chromium'), ['--version']);
    });
    return cached();
  };
  return obtain(host, 'Chromium', [installed, cached, fromApt], ADVICE);
}
