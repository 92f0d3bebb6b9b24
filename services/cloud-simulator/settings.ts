import { commonSettings } from '../../libs/service/catalog.js';
import { setting } from '../../libs/service/settings.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { configPatchSchema, type SimulatorConfig } from './config.js';
import { parseInput } from './core/input.js';

export const simulatorSettings = {
  ...commonSettings,
  httpListen: setting.address('127.0.0.1:7490', 'Address for AWS, the control API, health and metrics'),
  azureListen: setting.address('127.0.0.1:7491', "Address for Azure's login and ARM, over HTTPS"),
  simulatorTlsDir: setting.text('', 'Folder of the certificate for Azure; by default in the data folder'),
  simulatorStateFile: setting.text('', 'File that keeps the simulated cloud across restarts'),
  simulatorKubeconfig: setting.text('', 'Kubeconfig file of the cluster that the simulated VMs join'),
  simulatorConfig: setting.text('{}', "JSON object with initial values of the simulator's config"),
};

/** Apart from the table, so that the error can name the field at fault. */
export function parseSimulatorConfig(json: string): Partial<SimulatorConfig> {
  try {
    return parseInput(configPatchSchema, JSON.parse(json));
  } catch (error) {
    throw new UserError(`DROVER_SIMULATOR_CONFIG (--simulator-config): ${messageOf(error)}`);
  }
}
