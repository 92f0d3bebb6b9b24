import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { tempDirForTest } from '../../test/support/up.js';
import { printScript } from './script.js';

function bashScript(): string {
  const parts = [];
  const spies = [
    vi.spyOn(console, 'log').mockImplementation((text) => parts.push(text, '\n')),
    vi.spyOn(process.stdout, 'write').mockImplementation((text) => parts.push(text) > 0),
  ];
  printScript('bash');
  for (const spy of spies) spy.mockRestore();
  return parts.join('');
}

const TAB = `
drover() { printf 'machines\\n:4\\n'; }
COMP_LINE=$1 COMP_POINT=\${#1}
[[ $(complete -p drover) =~ -F\\ ([a-z_]+) ]] && "\${BASH_REMATCH[1]}" 2>/dev/null
echo "\${COMPREPLY[*]}"`;

it.each([
  ['drover get mach', 'machines'],
  ['drover get machines -o yaml > fleet.yaml', ''],
  ['drover events -o json >>audit', ''],
  ['drover delete machine $(touch ran) ', ''],
  ['drover delete machine `touch ran` ', ''],
])('a Tab in bash after "%s" offers "%s", and writes and runs nothing', (line, offer) => {
  const cwd = tempDirForTest();
  const offered = execFileSync('bash', ['-c', bashScript() + TAB, 'bash', line], { cwd, encoding: 'utf8' });
  expect([offered.trim(), readdirSync(cwd)]).toEqual([offer, []]);
});
