// Each cloud's actuator: its name, its address and its own settings.
import type { Provider } from '../providers/provider.js';
import { type SettingTable, setting } from './settings.js';

/** `port` is for gRPC, and the next one for health and metrics. */
export const ACTUATORS = {
  aws: {
    port: 7410,
    tuning: {
      awsRateScale: setting.positiveNumber('1', "Multiplies AWS's default rate limits, for a raised account"),
      awsAccounts: setting.ids(/^\d{12}$/, 'account ids of 12 digits', 'The only AWS accounts to use'),
    },
  },
  azure: {
    port: 7430,
    tuning: {
      azureRateScale: setting.positiveNumber('1', "Multiplies Azure's default rate limits"),
      azureSubscriptions: setting.ids(
        /^[a-z0-9][a-z0-9.-]*$/,
        'subscription ids',
        'The only Azure subscriptions to use',
      ),
      azureArmEndpoint: setting.httpsUrl(
        "Azure Resource Manager's URL, unless Infrastructure gives an armEndpoint",
      ),
      azurePricesEndpoint: setting.httpsUrl("The URL of Azure's Retail Prices API, with no path"),
    },
  },
} satisfies Record<Provider, { port: number; tuning: SettingTable }>;

export const actuatorName = (provider: Provider) => `${provider}-actuator` as const;

/** The controller's setting that says where the actuator is. */
export const actuatorAddressKey = (provider: Provider) => `${provider}Actuator` as const;

export function tuningOfActuator<P extends Provider>(provider: P) {
  const own: (typeof ACTUATORS)[P]['tuning'] = ACTUATORS[provider].tuning;
  return {
    secretsDir: setting.text('', 'Folder of secrets, laid out <namespace>/<name>/<key>'),
    cloudCallTimeout: setting.duration('30s', 'How long one cloud call may take'),
    ...own,
  };
}
