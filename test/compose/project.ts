import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { DockerComposeEnvironment, type StartedDockerComposeEnvironment, Wait } from 'testcontainers';
import { LOOPBACK, Ports } from '../../cli/local/ports.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { writePrivateFile } from '../../libs/service/data-dir.js';
import { recordOutput } from '../support/output.js';
import { ROOT, runProgram } from '../support/processes.js';
import { tempDirForTest } from '../support/up.js';

export const DEMO = ['docker-compose.yml'];
export const REAL = ['docker-compose.yml', 'docker-compose.real.yml'];
/** Their images have no shell and no health check. */
export const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
export const WITH_GRAFANA = !process.env.DROVER_TEST_WITHOUT_GRAFANA;

/** The first start builds the image. */
export const START_LIMIT_MS = 20 * 60_000;

// testcontainers hands this process's variables on to Compose, and a developer's may name a real fleet.
for (const name of Object.keys(process.env)) {
  if (/^(DROVER_(?!TEST_)|COMPOSE_(FILE|PROFILES|PROJECT_NAME|ENV_FILES)$)/.test(name))
    delete process.env[name];
}

/** Gives the standard output, and throws on failure. */
export async function docker(args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const { code, stdout, stderr } = await runProgram('docker', args, {
    cwd: ROOT,
    env: { ...process.env, ...env },
  });
  if (code !== 0) throw new Error(`docker ${args.join(' ')} failed: ${stderr}${stdout}`);
  return stdout;
}

/** Makes `docker compose` read just these files, and no .env. */
const only = (files: string[]) => ({ COMPOSE_FILE: files.join(':'), COMPOSE_ENV_FILES: devNull });

export async function mergedConfig(files: string[], env: NodeJS.ProcessEnv = {}) {
  return JSON.parse(await docker(['compose', 'config', '--format', 'json'], { ...only(files), ...env }));
}

const manual = () => readFileSync(join(ROOT, 'docs/reference/compose.md'), 'utf8');

function documentedCli(): string {
  const [, command] = /^alias drover='(.+)'$/m.exec(manual()) ?? [];
  if (!command) throw new Error('docs/reference/compose.md gives no alias for the CLI');
  return command;
}

export type Project = Awaited<ReturnType<typeof composeProject>>;

/** The committed compose files, under a name and on ports of their own. */
export async function composeProject(files: string[], settings: Record<string, string> = {}) {
  const name = `drover-test-${randomBytes(4).toString('hex')}`;
  const ports = new Ports();
  const published = {
    DROVER_PROMETHEUS_PORT: String(await ports.reserve()),
    DROVER_GRAFANA_PORT: String(await ports.reserve()),
    DROVER_API_PORT: String(await ports.reserve()),
    DROVER_CONSOLE_PORT: String(await ports.reserve()),
    DROVER_CLUSTER_PORT: String(await ports.reserve()),
    DROVER_SIMULATOR_PORT: String(await ports.reserve()),
  };
  const env = { ...only(files), COMPOSE_PROJECT_NAME: name, ...published, ...settings };
  const compose = (...args: string[]) => docker(['compose', ...args], env);
  const config = await mergedConfig(files, env);
  const services = Object.keys(config.services).filter((service) => WITH_GRAFANA || service !== 'grafana');
  const image: string = config.services.init.image;
  const output = recordOutput('compose');
  let started: StartedDockerComposeEnvironment | undefined;

  // testcontainers removes a stack that fails to start, logs and all, so a second try fetches them.
  const explainFailedStart = async (cause: unknown): Promise<never> => {
    await compose('up', '--wait', ...services).catch(() => 'as expected');
    const logs = await compose('logs', '--no-color', '--tail', '5');
    throw new Error(`the stack did not start. The logs of a second try:\n${logs}`, { cause });
  };

  const cli = (args: string[], stdin?: string) =>
    runProgram('/bin/sh', ['-c', `${documentedCli()} "$@"`, 'sh', ...args], {
      cwd: ROOT,
      env: { ...process.env, ...env },
      stdin,
    });
  const drover = async (args: string[], stdin?: string) => {
    const { code, stdout, stderr } = await cli(args, stdin);
    if (code !== 0) throw new Error(`drover ${args.join(' ')} failed: ${stderr}`);
    return stdout;
  };

  /** By the documented way to its kubeconfig. */
  const documentedApi = async (file: string) => {
    const [, command = ''] = new RegExp(`^(docker .+) > ${file}\\.kubeconfig$`, 'm').exec(manual()) ?? [];
    const { stdout } = await runProgram('/bin/sh', ['-c', command], {
      cwd: ROOT,
      env: { ...process.env, ...env },
    });
    const kubeconfig = join(tempDirForTest(), 'kubeconfig');
    writePrivateFile(kubeconfig, stdout);
    return openKubeApi(kubeconfig, 30_000);
  };

  return {
    env,
    image,
    services,
    published,
    urls: {
      prometheus: `http://${LOOPBACK}:${published.DROVER_PROMETHEUS_PORT}`,
      grafana: `http://${LOOPBACK}:${published.DROVER_GRAFANA_PORT}`,
      simulator: `http://${LOOPBACK}:${published.DROVER_SIMULATOR_PORT}`,
    },
    compose,
    exec: (service: string, ...command: string[]) => compose('exec', '-T', service, ...command),
    /** The documented command, whatever its exit code. */
    cli,
    drover,
    list: async (kind: string) => JSON.parse(await drover(['get', kind, '-o', 'json'])).items,

    clusterApi: () => documentedApi('demo'),
    droverApi: () => documentedApi('drover'),
    /** What `docker inspect` says of each service's container. */
    async containers() {
      const ids = (await compose('ps', '--all', '--quiet')).trim().split('\n');
      const inspected = JSON.parse(await docker(['inspect', ...ids]));
      return Object.fromEntries(
        inspected.map((each) => [each.Config.Labels['com.docker.compose.service'], each]),
      );
    },
    async up() {
      const environment = new DockerComposeEnvironment(ROOT, files)
        .withProjectName(name)
        .withEnvironment(env)
        .withClientOptions({ commandOptions: ['--wait'] })
        .withDefaultWaitStrategy(Wait.forHealthCheck());
      for (const service of CONTROL_PLANE) environment.withWaitStrategy(`${service}-1`, Wait.forAll([]));
      started = await environment.up(services).catch(explainFailedStart);
    },
    async down() {
      await started?.down({ removeVolumes: false });
    },
    /** For the report of a failed test. */
    async collectLogs() {
      output.lines = (await compose('logs', '--no-color')).split('\n');
    },
    async remove() {
      await compose('down', '--volumes', '--remove-orphans');
      // The layers stay, as the next build's cache.
      await docker(['image', 'rm', '--force', '--no-prune', image]);
      ports.release();
    },
  };
}
