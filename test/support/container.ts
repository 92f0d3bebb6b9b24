import { GenericContainer, getContainerRuntimeClient, Wait } from 'testcontainers';
import type { ChildSpec } from '../../cli/local/child.js';
import { LOOPBACK } from '../../cli/local/ports.js';
import { recordOutput } from './output.js';
import type { testProcess } from './processes.js';
import { until } from './until.js';

interface ContainerSpec extends Pick<ChildSpec, 'name' | 'probe'> {
  image: string;
  /** The host's port is fixed, so that clients find the server again after a restart. */
  port: { container: number; host: number };
  command?: string[];
  env?: Record<string, string>;
  /** Contents by path. */
  files?: Record<string, string>;
}

/** testcontainers itself publishes a port on every interface. */
class LoopbackContainer extends GenericContainer {
  constructor({ image, port, command = [], env = {}, files = {} }: ContainerSpec) {
    super(image);
    this.withExposedPorts(port).withCommand(command).withEnvironment(env);
    this.withCopyContentToContainer(Object.entries(files).map(([target, content]) => ({ target, content })));
    // The spec's probe waits instead. The default may look for the port on the bridge's address.
    this.withWaitStrategy(Wait.forAll([]));
    this.hostConfig.PortBindings = {
      [`${port.container}/tcp`]: [{ HostIp: LOOPBACK, HostPort: String(port.host) }],
    };
  }
}

/** Serves as `testProcess` does. The container's files last until it is disposed of. */
export function testContainer(spec: ContainerSpec): ReturnType<typeof testProcess> {
  const output = recordOutput(spec.name);
  let id: string | undefined;
  const engine = async () => (await getContainerRuntimeClient()).container;
  const handle = async () => (id === undefined ? undefined : (await engine()).getById(id));

  const followLogs = async (since: number) => {
    const container = await handle();
    const stream = container && (await (await engine()).logs(container, { since }));
    stream?.on('data', (text) => output.lines.push(...String(text).trimEnd().split('\n')));
  };
  const end = async (signal: NodeJS.Signals): Promise<number | undefined> => {
    const container = await handle();
    if (!container) return undefined;
    if ((await container.inspect()).State.Running) await container.kill({ signal });
    return (await container.wait()).StatusCode;
  };

  return {
    async start() {
      if (output.finished) throw new Error(`${spec.name} was stopped for good`);
      const since = Date.now() / 1000;
      if (id) await (await handle())?.start();
      else id = (await new LoopbackContainer(spec).start()).getId();
      await followLogs(since);
      await until(`${spec.name} to be ready`, () => spec.probe().then(() => true), { timeoutMs: 60_000 });
    },
    async kill() {
      await end('SIGKILL');
    },
    terminate: () => end('SIGTERM'),
    async dispose() {
      output.finished = true;
      const container = await handle();
      id = undefined;
      await container?.remove({ force: true, v: true });
    },
    pid: () => undefined,
    logs: () => output.lines.join('\n'),
  };
}
