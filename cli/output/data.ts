import { printLines } from '../terminal.js';

export async function printData(value: unknown, format: 'json' | 'yaml'): Promise<void> {
  if (format === 'json') return printLines(JSON.stringify(value, undefined, 4));
  const { formatYaml } = await import('./yaml.js');
  printLines(formatYaml(value));
}
