// `status`, `events`, watches, colour and completion, as a user meets them. The cases build on one fleet.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { osUser } from '../../cli/client/controller.js';
import { REFUSALS } from '../../libs/eventlog/streams.js';
import { obtainShell } from '../../libs/programs/clients.js';
import { readCredential } from '../../libs/service/data-dir.js';
import {
  budget,
  healthCheck,
  infrastructure,
  machineSet,
  SET_LABEL,
  type Stack,
  startStack,
  until,
} from '../support/index.js';
import { kubectlFor } from '../support/kubectl.js';
import { cleanEnv, DROVER } from '../support/processes.js';
import { atTerminal } from '../support/terminal.js';

const ESC = '\u001b';
const DOWNLOAD_MS = 600_000;
let stack: Stack;

const drover = (line: string, stdin?: string) => stack.cli(line.split(' '), { stdin });
const out = async (line: string) => (await drover(line)).stdout;
const jsonLines = (text: string) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const events = async (flags: string) => jsonLines(await out(`events -o json ${flags}`));
const status = async () => JSON.parse(await out('status -o json'));
const envOf = (more = {}) => ({ ...cleanEnv(), DROVER_DATA_DIR: stack.dataDir, ...more });

/** A program that goes on until the test ends. */
function follow(program: string, args: string[], env = {}) {
  const child = spawn(program, args, { env: envOf(env), cwd: stack.dataDir });
  onTestFinished(() => void child.kill('SIGKILL'));
  let text = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (part) => {
      text += part;
    });
  const shows = (pattern: RegExp) => expect.poll(() => text, { timeout: 60_000 }).toMatch(pattern);
  return { child, text: () => text, shows };
}

const watch = (line: string) => follow(process.execPath, [DROVER, ...line.split(' ')]);
const onScreen = (command: string, env = {}) =>
  follow('script', ['--quiet', '--command', command, '/dev/null'], {
    SHELL: '/bin/sh',
    TERM: 'xterm',
    NO_COLOR: '',
    ...env,
  });

beforeAll(async () => {
  stack = await startStack({ also: ['api'] });
  await stack.apply(
    machineSet('web', { replicas: 2, labels: { pool: 'web' } }),
    machineSet('db', { replicas: 1, annotations: { 'drover.dev/protect': 'true' } }),
  );
  await until(
    'the Machines',
    async () =>
      (await stack.list('Machine')).filter((each) => each.status.phase === 'Provisioned').length === 3,
  );
});
afterAll(() => stack?.stop());

it('status shows the fleet, and a refused credential as one trouble until it is mended', async () => {
  expect(await out('status')).toMatch(
    /^Fleet +3 Machines, 2 MachineSets.*\nPhases +3 Provisioned\n.*Troubles +none\n$/s,
  );
  const live = onScreen(`"${process.execPath}" "${DROVER}" status -w`);
  await live.shows(/Troubles.*none/);

  await stack.cloud.addFault({ kind: 'error', code: 'AuthFailure' });
  await stack.scale('web', 4);
  await until('all to be affected', async () => (await status()).troubles[0]?.objects.length >= 5);
  expect((await status()).troubles).toMatchObject([{ severity: 'critical', error: { code: 'AuthFailure' } }]);
  expect(await out('status')).toMatch(
    /CRITICAL +5 Machines.*What to do: +The cloud refuses the credentials/s,
  );
  await live.shows(new RegExp(`${ESC}\\[1;1H.*${ESC}\\[31mCRITICAL`, 's'));
  expect((await events('--type CloudCall'))[0]).toMatchObject({
    actor: 'aws-actuator',
    call: { outcome: 'failure' },
  });

  await stack.cloud.clearFaults();
  await until('no trouble', async () => (await status()).troubles.length === 0);
});

it('events and history show who changed what, from what', async () => {
  const since = new Date().toISOString();
  await drover('scale machineset web --replicas 3 --wait');
  await stack.apply(
    machineSet('web', { replicas: 3, labels: { pool: 'web' }, annotations: { note: `${ESC}[2Jhi\u009b` } }),
  );
  expect(await events(`--since ${since} --actor ${osUser()} --kind machinesets -l pool=web`)).toMatchObject([
    {
      type: 'ReplicasChanged',
      object: { name: 'web' },
      changes: [{ path: 'spec.replicas', before: 4, after: 3 }],
    },
  ]);
  for (const line of [`events --since ${since}`, 'history machineset web']) {
    const text = await out(line);
    expect(text).toContain('replicas set to 3 (was 4)');
    expect(text).toContain('metadata.annotations.note: <none> -> "\\u001b[2Jhi\\u009b"');
    expect(text).not.toContain(ESC);
  }
  expect((await drover('events --kind nodes')).stderr).toMatch(/no kind "nodes"; there are/);
});

it('each refused write is recorded once with who asked, and a flood is only counted', async () => {
  const since = new Date().toISOString();
  const kubectl = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
  const as = (credential) => `--token ${readCredential(stack.dataDir, credential)}`;
  await drover('delete machineset db --dry-run');
  await drover('delete machineset db');
  await drover('apply -f -', JSON.stringify(machineSet('bad', { replicas: 'hunter-two' })));
  await kubectl.attempt('delete machineset db');
  await kubectl.attempt(`scale machineset web --replicas 9 ${as('api-viewer-token')}`);
  const refused = () => events(`--since ${since} --type WriteRefused`);
  await until('the records', async () => (await refused()).length >= 4);
  expect((await refused()).map(({ actor, object, summary }) => `${actor} ${object.name} ${summary}`)).toEqual(
    [
      expect.stringMatching(`^${osUser()} db delete refused: .*protect`),
      expect.stringMatching(`^${osUser()} bad apply refused: spec.replicas: .* not "\\.\\.\\."$`),
      expect.stringMatching(/^drover-admin db delete refused: .*protect/),
      expect.stringMatching(/^drover-viewer web patch refused: .*cannot patch/),
    ],
  );

  await Promise.all(Array.from({ length: 300 }, () => stack.delete('MachineSet', 'db').catch(() => {})));
  const total = async () =>
    (await events('--actor test --type WriteRefused')).reduce(
      (sum, { summary }) => sum + Number(/^(\d+) more/.exec(summary)?.[1] ?? 1),
      0,
    );
  await until('the count', async () => (await total()) === 300, { intervalMs: 2000 });
  const { state, config } = await stack.bus.manager.streams.info(REFUSALS);
  expect(state.messages).toBeLessThan(300);
  expect(config.max_msgs).toBe(20_000);
});

it('get sorts, selects by field, and shows labels', async () => {
  expect(await out('get machinesets --sort-by {.spec.replicas} --show-labels -L pool')).toMatch(
    /^NAME .* POOL +LABELS\ndb .*\nweb .* web +\S*,pool=web\n$/,
  );
  expect(await out('get machinesets --field-selector metadata.name!=db -o name')).toBe(
    'machineset.machine.openshift.io/web\n',
  );
  expect((await drover('get machines --field-selector spec.x=1')).stderr).toContain(
    'field label not supported',
  );
  expect((await drover('delete machines --field-selector ,')).stderr).toContain('give a name');
  expect((await drover('delete machines --field-selector status.phase=Failed')).stderr).toContain(
    'No resources',
  );
  expect((await drover('get nodes')).stderr).toMatch(/no kind "nodes"; there are/);
  expect((await drover('logs')).stderr).toBe("error: unknown command 'logs'\n");
  expect((await drover('staus')).stderr).toContain('Did you mean status?');
});

it('plan finds no change in an export', async () => {
  await stack.apply(infrastructure(), healthCheck('doctor'), budget('careful', [{ maxDisrupted: 1 }]));
  const exported = await out('get machinesets,machines,mhc,mdb,infrastructure -o yaml');
  const { objects, totals } = JSON.parse((await drover('plan -f - -o json', exported)).stdout);
  expect(objects.map(({ outcome, differences }) => [outcome, differences])).toEqual(
    Array(9).fill(['unchanged', []]),
  );
  expect(totals).toMatchObject({ create: 0, remove: 0, replace: 0 });
  expect(await out('explain infrastructure cluster')).toContain('cluster id test');
});

it('watches follow changes across a restart, and end with their reader', async () => {
  const machines = watch(`get machines -w --output-watch-events -l ${SET_LABEL}=db`);
  const trail = watch('events -w --kind machineset --type ReplicasChanged -o json');
  await machines.shows(/ADDED/);
  await trail.shows(/"after":3/);
  await stack.scale('db', 2);
  await machines.shows(/Provisioned.*Provisioned/s);
  await stack.kill('machine-controller');
  await stack.start('machine-controller');
  await stack.scale('db', 1);
  await machines.shows(/DELETED +db-/);
  await trail.shows(/"before":2,"after":1/);
  expect(trail.text().match(/"after":\d/g)).toEqual([4, 3, 2, 1].map((count) => `"after":${count}`));
  expect(machines.text().match(/NAME/g)).toHaveLength(1);

  const exit = once(trail.child, 'exit');
  trail.child.stdout.destroy();
  await stack.scale('db', 0);
  expect(await exit).toEqual([0, null]);
});

it('colours only a terminal, and not under NO_COLOR', async () => {
  const screen = async (line) =>
    (await atTerminal(stack.dataDir, `export TERM=xterm NO_COLOR=; ${line}`)).screen;
  expect(await screen('drover status')).toContain(`${ESC}[1mFleet`);
  expect(await screen('drover status | cat; NO_COLOR=1; drover status; drover get nodes')).not.toContain(ESC);
});

describe.each([
  ['bash', '--norc -i', 'source <(drover completion bash); source <(drover completion bash)'],
  ['zsh', '-f -i', 'autoload -U compinit; compinit -u -D; source <(drover completion zsh)'],
  ['fish', '--no-config -i', 'drover completion fish | source'],
])('completion in %s', (name, flags, load) => {
  let program = name;
  beforeAll(async () => {
    if (name !== 'bash') program = await obtainShell(name);
  }, DOWNLOAD_MS);

  it('finishes commands, kinds, names, flags and files', async () => {
    // This `drover` completes for real, and only echoes any other command.
    const bin = join(stack.dataDir, 'bin');
    mkdirSync(bin, { recursive: true });
    const shim = `#!/bin/sh\ncase $1 in complet*) exec "${process.execPath}" "${DROVER}" "$@";; esac\necho "ran: $*."\n`;
    writeFileSync(join(bin, 'drover'), shim, { mode: 0o755 });
    writeFileSync(join(stack.dataDir, 'workers.yaml'), '');
    const shell = onScreen(`"${program}" ${flags}`, {
      PATH: `${bin}:${process.env.PATH}`,
      HOME: stack.dataDir,
      TERM: 'vt100',
    });
    shell.child.stdin.write(`${load}; drover loaded\n`);
    await shell.shows(/ran: loaded/);
    for (const [keys, line] of [
      ['expl\tmachines\tw\t', 'explain machineset web'],
      ['get machineset/d\t--show-l\t-o ya\t', 'get machineset/db --show-labels -o yaml'],
      ['rollout und\t\tw\t', 'rollout undo machineset web'],
      ['apply -f work\t-n op\t', 'apply -f workers.yaml -n openshift-machine-api'],
    ]) {
      shell.child.stdin.write(`drover ${keys}\n`);
      await shell.shows(new RegExp(`ran: ${line}\\.`));
    }
    expect(shell.text()).not.toMatch(/readonly|not found/);
  });
});

it('--wait redraws one line on a terminal, and says when observe-only mode holds it', async () => {
  await stack.terminate('machine-controller');
  await stack.start('machine-controller', { DROVER_OBSERVE_ONLY: 'true' });
  const { code, stderr } = await drover('scale machineset web --replicas 4 --wait --timeout 1s');
  expect(code).toBe(1);
  expect(stderr).toMatch(/^Warning: Drover is observe-only.*\nerror: timed out .*observe-only.*\n$/);

  const live = onScreen(`"${process.execPath}" "${DROVER}" scale machineset web --replicas 4 --wait`);
  await live.shows(/(?:of 4 provisioned.*held by observe-only[^\n]*){3}/);
  await stack.terminate('machine-controller');
  await stack.start('machine-controller');
  await live.shows(/32mmachineset\/web: 4 of 4 provisioned/);
});
