import { once } from 'node:events';
import { join } from 'node:path';
import { lookAtDisk, untilRoom } from '../../libs/eventlog/disk.js';
import { obtainNatsServer } from '../../libs/programs/nats-server.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { PACKAGE_ROOT } from '../../libs/util/package-root.js';
import { printableLines } from '../../libs/util/printable.js';
import { removeEndpoints, writeEndpoints } from '../endpoints.js';
import { Claims } from '../local/claims.js';
import { checkMode, createDataFolder, initDataFolder } from '../local/data-folder.js';
import { Ports } from '../local/ports.js';
import { noteIfObserving } from '../observe-only/notice.js';
import { checkRunningLog, repairRunningLog } from '../restore/repair.js';
import { banner, invocationOf } from './banner.js';
import { childOutput } from './child-output.js';
import { checkKubeconfig, kubectlOf, obtainDemoCluster } from './cluster/choice.js';
import { applyExamplesOnce, deployExample } from './examples.js';
import { type Plan, preparePlan } from './plan.js';
import { abortOnSignals } from './signals.js';
import { Supervisor } from './supervisor.js';

const EXAMPLES = join(PACKAGE_ROOT, 'deploy/examples');
const EXAMPLE_PODS = join(PACKAGE_ROOT, 'deploy/demo-service.yaml');

interface UpOptions {
  dataDir: string;
  demo: boolean;
  examples: boolean;
  /** Whether the demo should run a control plane. */
  cluster: boolean;
  /** The checked text of each setting that the user chose, by key. */
  settings: Record<string, string>;
}

const say = (line: string) => console.error(printableLines(line));

/** Resolves once a signal has come and everything has stopped. */
export async function up(options: UpOptions): Promise<void> {
  if (process.platform === 'win32')
    throw new UserError('"drover up" needs Linux or macOS. On Windows, use WSL.');
  const { dataDir, demo } = options;
  const settings = { ...options.settings };
  if (settings.kubeconfig) settings.kubeconfig = await checkKubeconfig(settings.kubeconfig, options, say);
  const signal = abortOnSignals();
  createDataFolder(dataDir);
  await waitForRoom(dataDir, signal);
  if (signal.aborted) return;
  const claims = new Claims(dataDir);
  await claims.lock();
  try {
    removeEndpoints(dataDir);
    checkMode(dataDir, demo);
    const host = { env: process.env, say, signal };
    const natsServer = await obtainNatsServer(host);
    const controlPlane = demo && options.cluster ? await obtainDemoCluster(host) : undefined;
    await claims.endLeftovers(say);
    initDataFolder(dataDir, demo);
    const plan = await preparePlan(
      { dataDir, demo, settings, dist: join(PACKAGE_ROOT, 'dist'), natsServer, controlPlane },
      new Ports(),
    );
    const kubectl = controlPlane && kubectlOf(controlPlane, process.env);
    const ending = await supervise(plan, { ...options, kubectl, mayRepair: true }, claims, signal);
    if (ending === 'repair') await supervise(plan, { ...options, kubectl, mayRepair: false }, claims, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    claims.unlock();
  }
}

/** An exit would leave Drover down once there is room, since a service manager soon gives up restarting. */
async function waitForRoom(dataDir: string, signal: AbortSignal): Promise<void> {
  const full = (await lookAtDisk(dataDir))?.full;
  if (!full) return;
  say(`Cannot start yet: ${full}. Make room, and Drover starts by itself.`);
  await untilRoom(dataDir, signal).catch(() => 'interrupted');
}

async function supervise(
  { stages, endpoints }: Plan,
  options: UpOptions & { kubectl?: string; mayRepair: boolean },
  claims: Claims,
  signal: AbortSignal,
): Promise<'signal' | 'repair'> {
  const { dataDir, demo, examples, kubectl } = options;
  let ready = false;
  const publish = () => writeEndpoints(dataDir, { ...endpoints, pids: supervisor.pids });
  const supervisor: Supervisor = new Supervisor(stages, {
    started(name, pid) {
      try {
        claims.add(name, pid);
        if (ready) publish();
      } catch (error) {
        say(`Warning: cannot record the pid of ${name}: ${messageOf(error)}`);
      }
    },
    ended: (name, pid) => claims.remove(name, pid),
    printed: childOutput(dataDir, say),
    say,
  });

  const start = async (): Promise<'ready' | 'damaged'> => {
    say(`Starting NATS${kubectl ? ', Kubernetes' : ''} and the services...`);
    await supervisor.start(() =>
      checkRunningLog(dataDir, endpoints.nats).catch((error: unknown) => {
        if (!signal.aborted) say(`Warning: cannot check the log: ${messageOf(error)}`);
      }),
    );
    const freshExamples =
      demo && examples && (await applyExamplesOnce(EXAMPLES, dataDir, endpoints.controller));
    if (freshExamples && kubectl && endpoints.clusterKubeconfig)
      await deployExample(EXAMPLE_PODS, endpoints.clusterKubeconfig).catch((error: unknown) =>
        say(`Warning: cannot start the demo's pods: ${messageOf(error)}`),
      );
    const { needsRepair } = await noteIfObserving(dataDir, endpoints.controller);
    signal.throwIfAborted();
    if (needsRepair && options.mayRepair) return 'damaged';
    ready = true;
    publish();
    const invocation = invocationOf(PACKAGE_ROOT, process.env);
    console.log(
      banner(
        { invocation, dataDir, endpoints, freshExamples, examplesFolder: EXAMPLES, kubectl },
        process.env,
      ),
    );
    return 'ready';
  };

  signal.throwIfAborted();
  const interrupted = once(signal, 'abort');
  try {
    if ((await Promise.race([start(), interrupted])) === 'damaged') {
      // This run of NATS may be the last that can read what follows the damage.
      await supervisor.stop(1);
      await repairRunningLog(dataDir, endpoints.nats).catch((error: unknown) =>
        say(`Warning: cannot repair the log: ${messageOf(error)}`),
      );
      return 'repair';
    }
    await interrupted;
    say('Stopping...');
    return 'signal';
  } finally {
    ready = false;
    removeEndpoints(dataDir);
    await supervisor.stop();
  }
}
