import { runActuator } from '../../libs/cloud-call/run-actuator.js';
import { actuatorSettings } from '../../libs/service/catalog.js';
import { runService } from '../../libs/service/run-service.js';
import { createAzureActuator } from './actuator.js';

runService('azure-actuator', actuatorSettings('azure'), (service) => {
  const { azureRateScale: rateScale, azureArmEndpoint: armEndpoint } = service.settings;
  const { azureSubscriptions: allowedSubscriptions, azurePricesEndpoint: pricesEndpoint } = service.settings;
  const { env } = process;
  const overrides = { armEndpoint, pricesEndpoint, authorityHost: env.AZURE_AUTHORITY_HOST ?? '' };
  return runActuator(service, (ports) =>
    createAzureActuator({ ...ports, rateScale, env, overrides, allowedSubscriptions }),
  );
});
