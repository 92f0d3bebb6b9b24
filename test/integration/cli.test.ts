import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import {
  awsProviderSpec,
  infrastructure,
  machine,
  machineSet,
  SET_LABEL,
  type Stack,
  startStack,
} from '../support/index.js';
import { cleanEnv, DROVER, makeTempDir, removeDir, runDrover, runProgram } from '../support/processes.js';

let stack: Stack;
const folder = makeTempDir();

beforeAll(async () => {
  stack = await startStack({ metrics: false });
});

afterAll(async () => {
  await stack?.stop();
  removeDir(folder);
});

const drover = (line: string, stdin?: string) => stack.cli(line.split(' '), { stdin, cwd: folder });
const json = async (line: string) => JSON.parse((await drover(`${line} -o json`)).stdout);
const yaml = (...objects: object[]) => objects.map((object) => stringify(object)).join('---\n');
const lines = (text: string) => text.trimEnd().split('\n');
const words = (line = '') => line.split(/\s+/);

const providerSpec = awsProviderSpec({ iamInstanceProfile: { id: 'nodes' } });
const set = (name: string, options = {}) => machineSet(name, { replicas: 0, providerSpec, ...options });

function write(path: string, content: string | Buffer): void {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content);
}

// First, while the fleet is empty.
test('get strays says so when it knows no account to look in', async () => {
  for (const format of ['', ' -o json', ' -o name']) {
    const { code, stderr } = await drover(`get strays${format}`);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: no account was searched.*\n$/)]);
  }
  await stack.apply(set('searched'));
  expect(await drover('get strays')).toMatchObject({ code: 0, stderr: 'No strays found.\n' });
  await stack.delete('MachineSet', 'searched');
});

test('apply and plan refuse a file that drops the instance type', async () => {
  await stack.apply(set('typed'));
  const dropped = yaml(set('typed', { providerSpec: { ...providerSpec, instanceType: undefined } }));
  for (const command of ['plan', 'apply']) {
    const { code, stdout, stderr } = await drover(`${command} -f -`, dropped);
    expect([code, stdout + stderr]).toEqual([
      1,
      expect.stringMatching(/instanceType: is required.*"m6i.large"/),
    ]);
  }
  await stack.delete('MachineSet', 'typed');
});

test('a set is applied, shown, scaled and deleted', async () => {
  write('herd.yaml', yaml(set('herd', { replicas: 2 })));
  const applied = await drover('apply -f herd.yaml --wait');
  expect(applied).toMatchObject({ code: 0, stderr: '' });
  expect(lines(applied.stdout).at(0)).toBe('machineset.machine.openshift.io/herd created');
  expect(lines(applied.stdout).at(-1)).toBe('machineset/herd: 2 of 2 provisioned');

  const [header, ...rows] = lines((await drover(`get machines -l ${SET_LABEL}=herd -o wide`)).stdout);
  expect(words(header).join(' ')).toBe('NAME PHASE TYPE REGION ZONE AGE NODE PROVIDERID STATE IMAGE');
  const row = ['Provisioned', 'm6i.large', 'us-east-2', 'us-east-2a'];
  expect(rows.map((each) => words(each).slice(1, 5))).toEqual([row, row]);

  expect((await drover('scale machineset/herd --replicas=1 --wait')).code).toBe(0);
  expect(await stack.list('Machine', `${SET_LABEL}=herd`)).toHaveLength(1);

  await drover('apply -f -', yaml(set('herd', { replicas: undefined })));
  expect((await json('get machineset herd')).spec.replicas).toBe(1);

  const deleted = await drover('delete -f herd.yaml --wait');
  expect(lines(deleted.stdout).at(0)).toBe('machineset.machine.openshift.io "herd" deleted');
  expect(await stack.list('Machine', `${SET_LABEL}=herd`)).toEqual([]);

  expect((await drover('history machineset herd')).stdout).toMatch(/ReplicasChanged +replicas set to 1/);
  expect((await json('history machineset/herd')).at(-1)).toMatchObject({ type: 'ObjectRemoved' });
});

test('a set with a large template launches, but is refused a count whose copies pass the limit', async () => {
  const metadata = { annotations: { note: 'x'.repeat(200_000) } };
  const heavy = (replicas) => set('heavy', { replicas, machineSpec: { metadata } });
  await stack.apply(heavy(0));
  for (const command of ['plan -f -', 'apply -f - --dry-run', 'scale -f - --dry-run', 'scale -f -']) {
    const line = command.startsWith('scale') ? `${command} --replicas 50000` : command;
    const { code, stdout, stderr } = await drover(line, yaml(heavy(50_000)));
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining('the limit for a set is 1024 MiB')]);
  }
  expect((await drover('scale machineset heavy --replicas 2 --wait')).code).toBe(0);
  const members = await stack.list('Machine', `${SET_LABEL}=heavy`);
  expect(members.map(({ spec }) => spec.metadata)).toEqual([metadata, metadata]);
  expect((await drover('delete machineset heavy --wait')).code).toBe(0);
});

describe('apply', () => {
  test('reads folders, lists, JSON and files from Windows, and a second time changes nothing', async () => {
    const labels = { form: 'any' };
    write('forms/a.yml', `\ufeff---\n${yaml(set('crlf', { labels }))}---\n`.replaceAll('\n', '\r\n'));
    write('forms/b.json', JSON.stringify({ kind: 'List', items: [set('listed', { labels })] }));
    write('forms/notes.txt', 'not a manifest');
    write('forms/sub/c.yaml', Buffer.from(`\ufeff${yaml(set('wide', { labels }))}`, 'utf16le'));

    expect((await drover('apply -f forms')).stdout).toMatch(/^\S+crlf created\n\S+listed created\n$/);
    expect((await drover('apply -R -f forms')).stdout).toMatch(
      /crlf unchanged\n.*unchanged\n.*wide created\n$/,
    );
    expect((await json('get machinesets -l form=any')).items).toHaveLength(3);
  });

  test('names the file, line, field and reason of a bad object, and goes on', async () => {
    const text = yaml(set('bad', { replicas: -1 }), set('good'));
    write('mixed.yaml', `${text}---\nkind: [\n`);
    const line = lines(text).indexOf('  replicas: -1') + 1;

    const { code, stdout, stderr } = await drover('apply -f mixed.yaml');
    expect(code).toBe(1);
    expect(stdout).toBe('machineset.machine.openshift.io/good created\n');
    expect(lines(stderr)).toEqual([
      expect.stringMatching(/^error: mixed.yaml:\d+: not valid YAML/),
      `error: mixed.yaml:${line}: MachineSet bad: spec.replicas: must be at least 0, not -1`,
    ]);
    expect(await stack.get('MachineSet', 'bad')).toBeUndefined();
  });

  test('--validate decides what an unknown field does, and --dry-run stores nothing', async () => {
    const typo = yaml(set('typo', { spec: { replica: 3 } }));
    const hint = expect.stringMatching(/spec\.replica: unknown field.*"replicas"/);
    expect(await drover('apply -f - --dry-run', typo)).toMatchObject({ code: 0, stderr: hint });
    expect(await drover('apply -f - --dry-run --validate=false', typo)).toMatchObject({
      code: 0,
      stderr: '',
    });
    expect(await drover('apply -f - --validate=strict', typo)).toMatchObject({ code: 1, stderr: hint });
    expect(await stack.get('MachineSet', 'typo')).toBeUndefined();
  });

  test('sends an Infrastructure before the objects that need it', async () => {
    const regionless = set('regionless', { providerSpec: { ...providerSpec, placement: undefined } });
    expect((await drover('apply -f -', yaml(regionless, infrastructure({ region: 'xx-new-1' })))).code).toBe(
      0,
    );
    const { spec } = await stack.get('MachineSet', 'regionless');
    expect(spec.template.spec.providerSpec.value.placement.region).toBe('xx-new-1');
  });

  test('keeps an unquoted 0420, through an export too', async () => {
    const tagged = set('tagged', {
      providerSpec: { ...providerSpec, tags: [{ name: 'code', value: 'CODE' }] },
    });
    await drover('apply -f -', yaml(tagged).replace('CODE', '0420'));
    const exported = (await drover('get machineset tagged -o yaml')).stdout;
    const { value } = parse(exported, { version: '1.1' }).spec.template.spec.providerSpec;
    expect(value.tags).toEqual([{ name: 'code', value: '0420' }]);
    expect(await drover('apply -f - --validate=strict', exported)).toMatchObject({ code: 0, stderr: '' });
  });

  test('honours namespaces and generateName', async () => {
    const nameless = { ...set('x'), metadata: { generateName: 'gen-' } };
    expect((await drover('-n other apply -f -', yaml(nameless))).stdout).toMatch(/\/gen-\w{5} created/);
    expect((await drover('get machinesets -A --no-headers')).stdout).toMatch(/^other +gen-/m);
    expect((await drover('apply -n other -f -', yaml(set('x')))).stderr).toContain(
      '--namespace says "other"',
    );
    expect((await drover('delete machinesets --all -n other')).stdout).toMatch(/^\S+ "gen-\w+" deleted\n$/);
  });

  test('shows neither a Secret nor a control character', async () => {
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: '\x1b[2J' },
      stringData: { key: 'hunter2' },
    };
    const { code, stderr } = await drover('apply -f -', JSON.stringify(secret));
    expect(code).toBe(1);
    expect(stderr).toContain('--secrets-dir');
    expect(stderr).not.toContain('hunter2');
    expect(stderr).not.toContain('\x1b');
  });
});

describe('--wait', () => {
  test("fails with the cloud's message when a Machine fails", async () => {
    const broken = set('broken', { replicas: 1, providerSpec: { ...providerSpec, ami: { id: 'nonsense' } } });
    expect(await drover('apply -f - --wait', yaml(broken))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('InvalidAMIID.Malformed'),
    });
  });

  test('shows what holds a Machine back, and fails at the timeout', async () => {
    const fault = await stack.cloud.addFault({
      kind: 'error',
      action: 'RunInstances',
      code: 'InsufficientInstanceCapacity',
    });
    await stack.apply(machine('held', { providerSpec }));
    await expect
      .poll(async () => JSON.stringify(await stack.get('Machine', 'held')), { timeout: 30_000 })
      .toContain('Insufficient');
    const result = await drover('apply -f - --wait --timeout 2s', yaml(machine('held', { providerSpec })));
    await stack.cloud.removeFault(fault);
    expect(result).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('InsufficientInstanceCapacity'),
      stderr: expect.stringContaining('timed out waiting for machine/held'),
    });
  });
});

test('delete needs a name, a selector or --all, and can orphan', async () => {
  await drover('apply -f - --wait', yaml(set('parent', { replicas: 1, labels: { family: 'a' } })));
  expect((await drover('delete machinesets')).code).toBe(1);
  expect((await drover('delete machineset nope')).stderr).toContain('"nope" not found');
  expect(await drover('delete machineset nope --ignore-not-found')).toEqual({
    code: 0,
    stdout: '',
    stderr: '',
  });

  expect((await drover('delete --wait machinesets -l family --cascade=orphan')).code).toBe(0);
  const { items } = await json('get machinesets,machines -l family');
  expect(items).toMatchObject([{ kind: 'Machine', status: { phase: 'Provisioned' } }]);
});

test('an unset variable or a second selector never widens a change', async () => {
  await stack.apply(set('kept'));
  const before = await json('get machineset kept');
  for (const command of ['delete machineset kept', 'scale machineset kept --replicas 1']) {
    const refused = await stack.cli([...command.split(' '), '-n', '']);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('--namespace is empty') });
  }
  for (const flag of ['--data-dir', '--controller']) {
    const refused = await stack.cli(['delete', 'machineset', 'kept', flag, '']);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('It must not be empty') });
  }
  expect(await drover('delete machinesets -l absent -l !other')).toMatchObject({ code: 0, stdout: '' });
  expect(await json('get machineset kept')).toEqual(before);

  expect(await drover('delete machineset kept --timeout 1m')).toMatchObject({
    code: 0,
    stderr: 'Warning: --timeout has no effect without --wait\n',
  });
});

test('large output arrives whole, and a reader may leave early', async () => {
  const annotations = { filler: 'x'.repeat(200_000) };
  await stack.apply(set('large', { annotations }));
  expect((await json('get machineset large')).metadata.annotations.filler).toBe(annotations.filler);

  const script = '"$0" "$1" get machineset large -o json --data-dir "$2" | head -c 1';
  const piped = await runProgram('sh', ['-c', script, process.execPath, DROVER, stack.dataDir], {
    env: cleanEnv(),
  });
  expect(piped).toEqual({ code: 0, stdout: '{', stderr: '' });
});

test('without a running Drover it says so, and only --dry-run=client works', async () => {
  const offline = (...args: string[]) => runDrover(join(folder, 'no-data'), args, { stdin: yaml(set('a')) });
  expect(await offline('get', 'machines')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: Drover is not running[^\n]*\n$/),
  });
  expect(await offline('apply', '-f', '-', '--dry-run=client')).toMatchObject({
    code: 0,
    stdout: 'machineset.machine.openshift.io/a created (dry run)\n',
  });
});
