import { expect, test } from 'vitest';
import { runDrover } from '../support/processes.js';
import { tempDirForTest } from '../support/up.js';

const CONFIG = `metadata: {name: demo}
baseDomain: example.com
platform:
  aws:
    region: ap-southeast-3
    userTags: {costCenter: 420, shared: yes}
pullSecret: '{"auths":{"registry.example.com":{"auth":"bm9ib2R5LW1heS1zZWU="}}}'
`;

test('init prints what apply admits, and its notes apart, with no Drover running', async () => {
  const dataDir = tempDirForTest();
  const flags = ['--cluster-id', 'id', '--zones', 'ap-southeast-3a', '--image', 'ami-1', '-n', 'fleet'];
  const { code, stdout, stderr } = await runDrover(dataDir, ['init', '-f', '-', ...flags], { stdin: CONFIG });
  expect(code).toBe(0);
  expect(stdout).toContain('value: "420"');
  expect(stderr).toMatch(
    /no control plane.*Ignored:\n {2}pullSecret.*fleet\/worker-user-data.*id-worker-profile/s,
  );
  expect(stdout + stderr).not.toContain('bm9ib2R5');

  const applied = await runDrover(dataDir, ['apply', '-f', '-', '--dry-run=client'], { stdin: stdout });
  expect(applied).toMatchObject({ code: 0, stderr: '' });
  expect(applied.stdout).toMatch(/^infrastructure.*\nnetwork.*\nmachineset.*id-worker-ap-southeast-3a.*\n$/);
});

test('init prints no object if the file has a fault', async () => {
  expect(await runDrover(tempDirForTest(), ['init', '-f', '-'], { stdin: CONFIG })).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^error: STDIN:4: platform.aws.amiID: is required/),
  });
});
