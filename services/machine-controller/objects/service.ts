import type { ServiceImplementation } from 'nice-grpc';
import type { ObjectsDefinition } from '../../../libs/gen/drover/v1/objects.js';
import type { CommandPorts } from '../commands/ports.js';

export function objectsService(_ports: CommandPorts): ServiceImplementation<ObjectsDefinition> {
  return {};
}
