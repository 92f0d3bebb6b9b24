import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import {
  actuatorTuning,
  apiTuning,
  autoscalerTuning,
  backupTuning,
  clusterSettings,
  commonSettings,
  controllerTuning,
  metricsTuning,
  oversightSettings,
} from '../../libs/service/catalog.js';
import { flagOf, loadSettings, type SettingTable, variableOf } from '../../libs/service/settings.js';
import { UserError } from '../../libs/util/errors.js';

/** What `drover up` takes as flags and hands on to the services. It picks their addresses itself. */
export const tuning: SettingTable = {
  ...clusterSettings,
  ...oversightSettings,
  ...controllerTuning,
  ...autoscalerTuning,
  ...actuatorTuning,
  ...metricsTuning,
  ...apiTuning,
  ...backupTuning,
  logLevel: commonSettings.logLevel,
};

/** Checks the flags and variables, and gives the text of each setting that the user chose, by key. */
export function chosenSettings(
  flags: Record<string, unknown>,
  env: NodeJS.ProcessEnv,
): Record<string, string> {
  const chosen: Record<string, string> = {};
  for (const [key, { bare }] of Object.entries(tuning)) {
    const text = (flags[key] === true ? bare : flags[key]) ?? (env[variableOf(key)] || undefined);
    if (typeof text === 'string') chosen[key] = text;
  }
  const args = Object.entries(chosen).map(([key, text]) => `--${flagOf(key)}=${text}`);
  loadSettings(tuning, args, {});

  if (chosen.secretsDir) {
    chosen.secretsDir = resolve(chosen.secretsDir);
    if (!statSync(chosen.secretsDir, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UserError(
        `DROVER_SECRETS_DIR (--secrets-dir) must be a folder, and ${chosen.secretsDir} is not`,
      );
    }
  }
  return chosen;
}
