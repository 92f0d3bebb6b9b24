import type { ServiceImplementation } from 'nice-grpc';
import type { AdviceDefinition } from '../../../libs/gen/drover/v1/advice.js';
import type { CommandPorts } from '../commands/ports.js';

export function adviceService(_ports: CommandPorts): ServiceImplementation<AdviceDefinition> {
  return {};
}
