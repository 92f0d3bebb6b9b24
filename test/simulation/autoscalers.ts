import { ClientError, Metadata, ServerError, Status } from 'nice-grpc';
import { ScalingDefinition } from '../../libs/gen/drover/v1/scaling.js';
import { Autoscaler } from '../../services/autoscaler/autoscaler.js';
import { AutoscalerMetrics } from '../../services/autoscaler/metrics/metrics.js';
import { solve } from '../../services/autoscaler/solver/solve.js';
import { overTheWire } from './grpc.js';
import type { System } from './run.js';
import type { Process } from './scheduler.js';
import { joinServices } from './service.js';
import { injected } from './world.js';

const DEADLINE_MS = 10_000;
const SETTINGS = {
  observeOnly: false,
  scaleUpSettle: 200,
  scaleUpBackoff: 30_000,
  scaleDownGrace: 5000,
  schedulerPatience: 30_000,
  scanInterval: 10_000,
};

/** One or two real autoscalers, wired as `main.ts` wires one. */
export function runAutoscalers(system: System): void {
  const names = ['autoscaler-a', 'autoscaler-b'].slice(system.world.random.between(0, 1));
  for (const name of names) system.supervisor.keepRunning(name, (process) => run(system, process));
}

async function run(system: System, process: Process): Promise<void> {
  const { ports, kube, bus, keepTime } = await joinServices(system, process, () => autoscaler.poke());
  const methods = Object.keys(ScalingDefinition.methods);
  const autoscaler = new Autoscaler({
    ...ports,
    kube,
    timers: process,
    controller: Object.fromEntries(
      methods.map((name) => [name, (request) => call(system, process, name, request)]),
    ),
    settings: SETTINGS,
    solve: async (problem) => solve(problem),
    metrics: new AutoscalerMetrics(),
    stop: bus.closed,
  });
  await ports.projection.catchUp();
  keepTime();
  autoscaler.start();
}

/** One RPC to any controller. */
function call({ world, controllers }: System, caller: Process, method: string, request: object) {
  const sent = overTheWire(ScalingDefinition.methods[method].requestType, request);
  return new Promise((resolve, reject) => {
    if (!caller.alive) return;
    world.note(`${caller.name} calls ${method} ${JSON.stringify(sent.order) ?? ''}`);
    const fail = (code: Status, details: string) => reject(injected(new ClientError(method, code, details)));
    const answered = caller.after(DEADLINE_MS, () => fail(Status.DEADLINE_EXCEEDED, 'no answer'));
    const answer = (settle: () => void) =>
      world.strikes('lost RPC reply', method) ||
      caller.after(world.latency(), () => {
        answered();
        settle();
      });
    const arrive = () => {
      const replica = controllers.any();
      replica?.process.after(world.latency(), () =>
        replica.commands[method](sent, { metadata: Metadata() }).then(
          (reply) => answer(() => resolve(reply)),
          (error) =>
            error instanceof ServerError
              ? answer(() => fail(error.code, error.details))
              : world.violate(`${method} threw: ${error.stack}`),
        ),
      );
    };
    if (world.strikes('late RPC', method)) world.straggle(arrive);
    else if (!world.strikes('lost RPC', method)) arrive();
    if (world.strikes('repeated RPC', method)) world.straggle(arrive);
    world.endanger(caller, 5);
  });
}
