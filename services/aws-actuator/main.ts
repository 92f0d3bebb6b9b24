import { runActuator } from '../../libs/cloud-call/run-actuator.js';
import { actuatorSettings } from '../../libs/service/catalog.js';
import { runService } from '../../libs/service/run-service.js';
import { createAwsActuator } from './actuator.js';

runService('aws-actuator', actuatorSettings('aws'), (service) => {
  const { awsRateScale: rateScale, awsAccounts: allowedAccounts } = service.settings;
  return runActuator(service, (ports) => createAwsActuator({ ...ports, rateScale, allowedAccounts }));
});
