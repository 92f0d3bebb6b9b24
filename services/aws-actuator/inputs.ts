import { parseInfrastructure, parseSpec } from '../../libs/cloud-call/inputs.js';
import type { Blueprint } from '../../libs/gen/drover/v1/actuator.js';
import { type AwsProviderSpec, awsProviderSpecSchema } from '../../libs/providers/aws/provider-spec.js';
import type { InfrastructureStatus } from '../../libs/resources/infrastructure.js';

export { invalidSpec } from '../../libs/cloud-call/inputs.js';

export type AwsPlatform = NonNullable<NonNullable<InfrastructureStatus['platformStatus']>['aws']>;

export function specOf(blueprint: Blueprint): AwsProviderSpec {
  return parseSpec(awsProviderSpecSchema, blueprint);
}

export function platformOf(infrastructureJson: string): AwsPlatform {
  return parseInfrastructure(infrastructureJson).platformStatus?.aws ?? {};
}
