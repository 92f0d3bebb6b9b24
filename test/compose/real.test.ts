// The override, with no Machine in it, so that no cloud is ever called.

import { chownSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { writeSecret } from '../../cli/up/demo.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { healthCheck } from '../support/manifests.js';
import { makeTempDir, ROOT, removeDir, runProgram } from '../support/processes.js';
import { composeProject, DEMO, docker, mergedConfig, type Project, REAL, START_LIMIT_MS } from './project.js';
import { prometheusAt, SCRAPES, servedJobs } from './prometheus.js';

const SETTINGS = { DROVER_SECRETS_DIR: '/srv/secrets', DROVER_UID: '1234' };

describe('the merged configuration', () => {
  test('has no simulator, control plane, examples or dummy keys, and no volume of the demo', async () => {
    const [demo, real] = await Promise.all([mergedConfig(DEMO), mergedConfig(REAL, SETTINGS)]);
    const { services, volumes, networks } = real;
    expect(JSON.stringify({ services, volumes, networks })).not.toMatch(
      /simulator|etcd|kube-|cluster|examples|"--demo"|demo-|"AWS_|"AZURE_|ARM_ENDPOINT|PRICES_ENDPOINT|CA_CERTS/,
    );
    const names = [demo, real].flatMap((config) => Object.values(config.volumes).map(({ name }) => name));
    expect(new Set(names).size).toBe(names.length);
  });

  test('gives the secrets to the actuators alone, and the kubeconfig to those that use the cluster', async () => {
    const { services } = await mergedConfig(REAL, { ...SETTINGS, DROVER_KUBECONFIG: '/srv/kubeconfig' });
    const mountsOf = (path: string) =>
      Object.entries(services).flatMap(([service, { volumes = [] }]) =>
        volumes
          .filter(({ source }) => source === path)
          .map(({ target, read_only }) => [service, target, read_only]),
      );
    const actuators = ['aws-actuator', 'azure-actuator'];
    const clients = ['api', 'autoscaler', ...actuators, 'machine-controller'];
    const mounted = (names: string[], variable: string) =>
      names.map((name) => [name, services[name].environment[variable], true]);
    expect(mountsOf('/srv/secrets').sort()).toEqual(mounted(actuators, 'DROVER_SECRETS_DIR'));
    expect(mountsOf('/srv/kubeconfig').sort()).toEqual(mounted(clients, 'DROVER_KUBECONFIG'));
    for (const name of clients) expect(services[name].networks).toHaveProperty('outside');
  });

  test('keeps the backups in the checkout by default, where only their schedule writes', async () => {
    const { services, volumes } = await mergedConfig(REAL, SETTINGS);
    const mounts = Object.entries(services).flatMap(([service, { volumes = [] }]) =>
      volumes
        .filter(({ source }) => source === join(ROOT, 'backups'))
        .map(({ read_only = false }) => [service, read_only]),
    );
    expect(Object.fromEntries(mounts)).toEqual({
      'backup-folder': false,
      backups: false,
      'machine-controller': true,
      metrics: true,
    });
    expect(volumes).not.toHaveProperty('backups');
  });

  test.each(Object.keys(SETTINGS))('asks for %s', async (name) => {
    await expect(mergedConfig(REAL, { ...SETTINGS, [name]: '' })).rejects.toThrow(
      `${name} is missing a value: set it`,
    );
  });

  test('pins every image that is pulled, and builds one', async () => {
    const services = Object.values((await mergedConfig(DEMO)).services);
    const built = services.filter(({ build }) => build);
    expect(built).toHaveLength(1);
    for (const { image, pull_policy } of services) {
      if (image === built[0].image) expect(['build', 'never']).toContain(pull_policy);
      else expect(image).toMatch(/:v?\d+\.\d+\.\d+/);
    }
  });
});

describe('an empty real stack', { timeout: START_LIMIT_MS }, () => {
  const secretsDir = makeTempDir();
  // Docker makes it.
  const backupDir = join(makeTempDir(), 'backups');
  // Root gives the secrets to another user than the image's, to show that any uid works.
  const uid = process.getuid?.() || 4321;
  let stack: Project;

  beforeAll(async () => {
    writeSecret(secretsDir, DEFAULT_NAMESPACE, 'worker-user-data', { userData: 'my own' });
    for (const path of ['.', ...readdirSync(secretsDir, { recursive: true })]) {
      chownSync(join(secretsDir, path), uid, -1);
    }
    stack = await composeProject(REAL, {
      DROVER_SECRETS_DIR: secretsDir,
      DROVER_UID: String(uid),
      DROVER_BACKUP_DIR: backupDir,
    });
    await stack.up();
  }, START_LIMIT_MS);

  afterAll(async () => {
    await stack?.remove();
    removeDir(secretsDir);
    removeDir(dirname(backupDir));
  });

  test('starts with no fleet, reads private secrets, and has no target that is down', async () => {
    expect(await stack.list('machinesets')).toEqual([]);
    const api = await stack.droverApi();
    expect((await api.request('GET', '/apis/machine.openshift.io/v1beta1/machinesets')).items).toEqual([]);
    const secret = `"$DROVER_SECRETS_DIR"/${DEFAULT_NAMESPACE}/worker-user-data/userData`;
    expect(await stack.exec('aws-actuator', 'sh', '-c', `cat ${secret}`)).toBe('my own');

    const jobs = servedJobs(await stack.containers());
    expect(jobs).not.toContain('cloud-simulator');
    await expect
      .poll(prometheusAt(stack.urls.prometheus).health, { timeout: SCRAPES.timeoutMs })
      .toEqual(Object.fromEntries(jobs.map((job) => [job, 'up'])));
  });

  test('refuses the demo, and another user, on its volumes', async () => {
    const init = (env: object) => docker(['compose', 'run', '--rm', '-T', 'init'], { ...stack.env, ...env });
    await expect(init({ COMPOSE_FILE: DEMO.join(':') })).rejects.toThrow('hold the log of a real fleet');
    await expect(init({ DROVER_UID: String(uid + 1) })).rejects.toThrow(`Set DROVER_UID=${uid}.`);
  });

  test('backs up by itself, and the documented restore brings the fleet back after down --volumes', async () => {
    const backups = () =>
      readdirSync(backupDir)
        .filter((name) => name.endsWith('.backup'))
        .sort();
    const poll = { timeout: SCRAPES.timeoutMs };
    await prometheusAt(stack.urls.prometheus).untilResult(
      'time() - drover_backup_last_success_timestamp_seconds < 3600',
    );
    // Unlike a MachineSet, it has Drover call no cloud.
    await stack.drover(['apply', '-f', '-'], JSON.stringify(healthCheck('kept')));
    await stack.compose('down', '--volumes');
    const old = backups();
    expect(old).toHaveLength(2);
    const file = join(backupDir, old[1]);
    expect(
      [backupDir, file].map((path) => statSync(path)).map(({ uid, mode }) => [uid, mode & 0o777]),
    ).toEqual([
      [uid, 0o700],
      [uid, 0o600],
    ]);

    const [, steps] = /To restore, run NATS alone.+?```sh\n(.+?)```/s.exec(
      readFileSync(join(ROOT, 'docs/reference/backup.md'), 'utf8'),
    );
    const script = steps
      .replace('fleet.backup', '"$0"')
      .replace(/up --wait$/m, `up --wait ${stack.services.join(' ')}`);
    const result = await runProgram('/bin/sh', ['-ec', script, file], {
      cwd: ROOT,
      env: { ...process.env, ...stack.env },
    });
    expect(result, result.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('Confirmed') });
    expect(await stack.list('machinehealthchecks')).toMatchObject([{ metadata: { name: 'kept' } }]);
    await expect.poll(backups, poll).toEqual([...old, expect.any(String)]);
  });
});
