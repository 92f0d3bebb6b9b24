// What a cloud or a cluster says must not steer a terminal, even if a log has stored it raw.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { childOutput } from '../../cli/up/child-output.js';
import { redact } from '../../libs/cloud-call/redact.js';
import { CloudError, Instance } from '../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../libs/gen/drover/v1/log.js';
import { event } from '../../libs/model/common/events.js';
import { PodEvents } from '../../services/autoscaler/cluster/pod-events.js';
import { machine } from '../support/manifests.js';
import { ROOT } from '../support/processes.js';
import { EVENTS, MACHINES, startApi } from './api.fixture.js';

const RAW = 'no\u001b[2J\u0007\u007f\u009b\u202e\u200f room';
const SHOWN = String.raw`no\u001b[2J\u0007\u007f\u009b\u202e\u200f room`;

/** The last-applied annotation ends in a line break. */
const textsIn = (value): string[] =>
  typeof value === 'object' && value
    ? Object.values(value).flatMap(textsIn)
    : [String(value).replace(/}\n$/, '}')];

function expectEscaped(value) {
  const text = textsIn(value).join(' ');
  expect(text).toContain(SHOWN);
  expect(text).not.toMatch(/[^ -~]/);
}

test('the API escapes them in Events, objects and tables', async () => {
  const { story, get } = await startApi();
  story.apply(machine('one'));
  const { ref } = story.fleet.machines()[0];
  const error = CloudError.create({ code: 'Denied', message: `${RAW}\r\nforged`, requestId: RAW });
  story.commit(ref, [event('stepFailed', { step: Step.LAUNCH, error, retryAt: 0 })]);
  expectEscaped(await get(EVENTS));
  expectEscaped(await get(MACHINES));

  const instance = Instance.create({ id: 'i-1', providerId: 'aws:///a/i-1', state: RAW, zone: RAW });
  story.commit(ref, [event('instanceLaunched', { instance, region: 'us-east-2' })]);
  const accept = 'application/json;as=Table;v=v1;g=meta.k8s.io';
  for (const path of [EVENTS, MACHINES])
    for (const headers of [{}, { accept }]) expectEscaped(await get(path, headers));
});

test("an actuator escapes them in a cloud's message", () => {
  expect(redact(RAW, [])).toBe(SHOWN);
});

test("the autoscaler escapes them in a pod's Event", async () => {
  const request = vi.fn(async () => ({}));
  new PodEvents({ request }, () => {}).tell(
    { metadata: { name: 'p', uid: 'u' } },
    'NotTriggerScaleUp',
    RAW,
    0,
  );
  await vi.waitFor(() => expectEscaped(request.mock.calls));
});

test('a service escapes them in each field of its log, also for a reader that parses it', async () => {
  const script = `import { createLogger } from './dist/libs/service/logger.js';
    const text = process.argv[1];
    createLogger('test', 'info').child({ node: text }).error({ err: { message: text }, all: [text] }, text);`;
  const run = promisify(execFile);
  const { stdout } = await run(process.execPath, ['--input-type=module', '-e', script, RAW], { cwd: ROOT });
  expect(JSON.parse(stdout)).toMatchObject({
    msg: SHOWN,
    node: SHOWN,
    err: { message: SHOWN },
    all: [SHOWN],
  });
});

test('drover up escapes them on the terminal and in its log files', async () => {
  const [folder, said] = [mkdtempSync(join(tmpdir(), 'drover-logs-')), []];
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const write = childOutput(folder, (line) => said.push(line));
  write('child', `Error: ${RAW}`);
  write('child', JSON.stringify({ level: 'error', msg: `${RAW}\nforged` }));
  expectEscaped(said);
  await vi.waitFor(() => expectEscaped(readFileSync(join(folder, 'logs/child.log'), 'utf8').split('\n')));
});
