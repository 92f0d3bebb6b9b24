import type { ServiceImplementation } from 'nice-grpc';
import type { ScalingDefinition } from '../../../libs/gen/drover/v1/scaling.js';
import type { CommandPorts } from '../commands/ports.js';

export function scalingService(_ports: CommandPorts): ServiceImplementation<ScalingDefinition> {
  return {};
}
