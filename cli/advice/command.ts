import type { Command } from 'commander';

export function registerAdvice(_program: Command): void {}
