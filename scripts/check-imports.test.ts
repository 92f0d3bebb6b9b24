import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeTempDir, ROOT, removeDir, runProgram } from '../test/support/processes.js';

function check(files: Record<string, string>) {
  const root = makeTempDir();
  onTestFinished(() => removeDir(root));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return runProgram(process.execPath, [join(ROOT, 'scripts/check-imports.js'), root]);
}

test('lets each part import itself and libs, and a test its support', async () => {
  const result = await check({
    'services/new/a/b.ts': "import { c } from '../c.js';\nimport { d } from '../../../libs/d.js';",
    'services/new/a/b.test.ts': "import '../../../test/support/index.js';\nimport './b.fixture.js';",
    'services/aws-actuator/main.ts': "import { EC2Client } from '@aws-sdk/client-ec2';",
    'cli/main.ts': "import { d } from '../libs/d.js';",
  });
  expect(result).toEqual({ code: 0, stdout: '', stderr: '' });
});

test.each([
  ['services/new/main.ts', "import { a } from '../metrics/a.js';", 'services/metrics/a.ts'],
  ['services/new/main.ts', "import type {\n  A,\n} from '../new-two/a.js';", 'services/new-two/a.ts'],
  ['services/new/main.test.ts', "import '../metrics/a.fixture.js';", 'services/metrics/a.fixture.ts'],
  ['services/new/main.ts', "await import('../../cli/main.js');", 'cli/main.ts'],
  ['libs/a/b.ts', "export * from '../../services/metrics/a.js';", 'services/metrics/a.ts'],
  ['libs/a/b.ts', 'import "../../cli/endpoints.js";', 'cli/endpoints.ts'],
  ['cli/up/up.ts', "import '../../libs/../services/metrics/a.js';", 'services/metrics/a.ts'],
  ['cli/main.ts', "import '../test/support/until.js';", 'test/support/until.ts'],
])('refuses in %s: %s', async (path, text, target) => {
  const { code, stderr } = await check({ [path]: text });
  expect(code).toBe(1);
  expect(stderr).toContain(`${path} may not import ${target}`);
});

test('refuses a cloud SDK in the controller, directly or through a lib', async () => {
  const { code, stderr } = await check({
    'services/machine-controller/main.ts': "import '@azure/identity';\nimport '../../libs/a.js';",
    'libs/a.ts': "import '@aws-sdk/client-ec2';",
    'libs/for-actuators.ts': "import '@aws-sdk/client-sts';",
  });
  expect(code).toBe(1);
  expect(stderr).toContain('services/machine-controller/main.ts brings the cloud SDK @azure/identity');
  expect(stderr).toContain('libs/a.ts brings the cloud SDK @aws-sdk/client-ec2');
  expect(stderr).not.toContain('for-actuators');
});

test.each([
  ['another folder', { 'libs/a/x.ts': '../b/y', 'libs/b/z.ts': '../a/w' }],
  ['a file beside it', { 'libs/a/x.ts': '../b', 'libs/b.ts': './a/w' }],
  ['two others', { 'libs/a/deep/x.ts': '../../b/y', 'libs/b/y.ts': '../c/z', 'libs/c/z.ts': '../a/w' }],
])('refuses a folder that leads back to itself through %s, and shows the way', async (_, imports) => {
  const files = Object.entries(imports).map(([path, target]) => [path, `import '${target}.js';`]);
  const { code, stderr } = await check(Object.fromEntries(files));
  expect(code).toBe(1);
  expect(stderr).toMatch(/^libs\/a\/ is in a cycle: libs\/a\/.* imports libs\/a\/w\.ts$/m);
  expect(stderr).toContain('No folder imports a sibling that leads back to it');
});

test('lets folders depend one way, and a test import against it', async () => {
  const result = await check({
    'cli/main.ts': "import './a/x.js';",
    'cli/a/x.ts': "import '../b/y.js';\nimport '../shared.js';",
    'cli/b/y.ts': "import '../shared.js';",
    'cli/b/y.test.ts': "import '../a/x.js';",
  });
  expect(result).toEqual({ code: 0, stdout: '', stderr: '' });
});

test.each([
  ['health-check/decide.ts', 'requestDeletion(machine, reason, fleet);', 1],
  ['health-check/decide.ts', 'requestWithOwner(machine, fleet);', 1],
  ['machine/owner.ts', "const event = { $case: 'deletionRequested', value: {} };", 1],
  ['machine/owner.ts', 'requestWithOwner(machine, fleet);', 0],
  ['removal/execute.ts', 'requestDeletion(machine, reason, fleet);', 0],
])('lets only the removal path start a deletion: %s with %s', async (path, text, code) => {
  const result = await check({ [`services/machine-controller/${path}`]: text });
  expect([result.code, result.stderr.includes('starts a deletion')]).toEqual([code, code === 1]);
});
