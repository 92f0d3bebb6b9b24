import type { ServiceImplementation } from 'nice-grpc';
import type { ArchiveDefinition } from '../../../libs/gen/drover/v1/archive.js';
import type { CommandPorts } from '../commands/ports.js';

export function archiveService(_ports: CommandPorts): ServiceImplementation<ArchiveDefinition> {
  return {};
}
