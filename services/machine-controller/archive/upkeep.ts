import type { CommandPorts } from '../commands/ports.js';

export interface UpkeepSettings {
  historyRetention: number;
  compactEvery: number;
}

export function startUpkeep(_ports: CommandPorts, _settings: UpkeepSettings, _stop: AbortSignal): void {}
