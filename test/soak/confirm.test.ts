// The question before a large change, on a real pseudo-terminal.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedStack, untilMachines } from '../support/fleet.js';
import { machineSet } from '../support/index.js';
import { atTerminal } from '../support/terminal.js';

const stack = sharedStack();

test.runIf(process.platform === 'linux')('at a terminal, a large change is asked about', async () => {
  const typed = (command: string, keys?: string) => atTerminal(stack.dataDir, command, keys);
  await stack.apply(machineSet('a', { replicas: 6 }), machineSet('b', { replicas: 5 }));
  await untilMachines(stack, 11);
  writeFileSync(join(stack.dataDir, 'big.json'), JSON.stringify(machineSet('big', { replicas: 101 })));

  const declined = await Promise.all([
    typed('drover delete machinesets --all', '\n'),
    typed('drover scale machinesets --all --replicas 0', '\x03'),
    typed('drover apply -f big.json', '\x04'),
    typed('cat big.json | drover apply -f -', 'no\n'),
  ]);
  expect(declined.map(({ code, screen }) => [code, /This would (.*)\. Go on/.exec(screen)?.[1]])).toEqual([
    [1, 'end 11 VMs'],
    [130, 'end 11 VMs'],
    [1, 'start 101 VMs'],
    [1, 'start 101 VMs'],
  ]);
  expect(await typed('drover apply -f big.json --dry-run')).toMatchObject({ code: 0 });
  expect((await stack.list('MachineSet')).map(({ spec }) => spec.replicas)).toEqual([6, 5]);

  const goesAhead = async (command: string, keys?: string) => {
    const { code, screen } = await typed(command, keys);
    expect([code, screen.includes('Go on?')]).toEqual([0, keys !== undefined]);
    await stack.scale('a', 6);
    await stack.scale('b', 5);
  };
  const empty = {
    apiVersion: 'v1',
    kind: 'List',
    items: ['a', 'b'].map((name) => machineSet(name, { replicas: 0 })),
  };
  writeFileSync(join(stack.dataDir, 'empty.json'), JSON.stringify(empty));
  for (const [command, keys] of [
    ['cat empty.json | drover apply -f -', 'y\n'],
    ['drover scale machinesets --all --replicas 0 --yes'],
    ['drover scale machinesets --all --replicas 0 < /dev/null'],
  ]) {
    const before = (await stack.list('Machine')).map(({ metadata }) => metadata.name);
    await goesAhead(command, keys);
    const after = await untilMachines(stack, 11);
    expect(after.filter(({ metadata }) => before.includes(metadata.name))).toEqual([]);
  }
  const ten = (await stack.list('Machine')).slice(1).map(({ metadata }) => metadata.name);
  await goesAhead(`drover delete machine ${ten.join(' ')}`);
});
