import type { ServiceImplementation } from 'nice-grpc';
import type { OversightDefinition } from '../../../libs/gen/drover/v1/oversight.js';
import type { CommandPorts } from '../commands/ports.js';

export function oversightService(_ports: CommandPorts): ServiceImplementation<OversightDefinition> {
  return {};
}
