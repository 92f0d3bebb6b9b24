import type { Command } from 'commander';

export function registerOversight(_program: Command): void {}
