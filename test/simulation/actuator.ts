import { DEMO_SECRETS } from '../../cli/up/demo.js';
import { ActuatorDefinition } from '../../libs/gen/drover/v1/actuator.js';
import { NetworkActuatorDefinition } from '../../libs/gen/drover/v1/network_actuator.js';
import { PeerUnreachable } from '../../libs/service/grpc-client.js';
import { CALL_TIMEOUT_MS, type Cloud } from './cloud.js';
import { overTheWire } from './grpc.js';
import type { Process } from './scheduler.js';
import type { Supervisor } from './supervisor.js';
import type { World } from './world.js';

const DEADLINE_MS = 120_000;
const CONNECT_MS = 10_000;

/** The real actuator, restarted after each crash, and the gRPC connections to it. */
export class Actuator {
  readonly secrets = structuredClone(DEMO_SECRETS);
  readonly #world: World;
  readonly #cloud: Cloud;
  #running: { process: Process; implementation: object } | undefined;

  constructor(world: World, cloud: Cloud, supervisor: Supervisor) {
    this.#world = world;
    this.#cloud = cloud;
    supervisor.keepRunning('actuator', (process) => this.#start(process));
  }

  /** `sending` hears of each request as it leaves the controller. */
  clientOf(controller: Process, sending: (method: string, request: object) => void) {
    const methods = Object.entries({
      ...ActuatorDefinition.methods,
      ...NetworkActuatorDefinition.methods,
    }).map(([name, types]) => {
      const rpc = async (request, { deadlineMs = DEADLINE_MS } = {}) => {
        if (!controller.alive) return new Promise(() => {});
        const sent = overTheWire(types.requestType, request);
        sending(name, sent);
        return overTheWire(types.responseType, await this.#call(controller, name, sent, deadlineMs));
      };
      return [name, rpc];
    });
    return Object.fromEntries(methods);
  }

  #start(process: Process): void {
    const world = this.#world;
    const read = async ({ name }, keys: string[]) =>
      new Map(
        keys.flatMap((key) =>
          key in this.secrets[name] ? [[key, Buffer.from(this.secrets[name][key])]] : [],
        ),
      );
    const ports = {
      secrets: { read },
      publish: async () => {},
      callTimeoutMs: CALL_TIMEOUT_MS,
      clock: process,
      wallClock: process,
      newId: world.newId,
      log: world.logger('the actuator'),
      rateScale: 1,
    };
    const send = (decode) => this.#cloud.send(process, decode);
    const { implementation, network } = this.#cloud.profile.createActuator(ports, send);
    this.#running = { process, implementation: { ...implementation, ...network } };
  }

  #call(controller: Process, method: string, request: object, deadlineMs: number) {
    const world = this.#world;
    const { process: actuator, implementation } = this.#running ?? {};
    world.note(`${controller.name} calls ${method}`);
    return new Promise((resolve, reject) => {
      if (!actuator?.alive) {
        controller.after(CONNECT_MS, () => reject(new PeerUnreachable('nothing answers')));
        return;
      }
      const cancelled = new AbortController();
      const cancel = () => actuator.after(world.latency(), () => cancelled.abort());
      const answer = (settle: () => void) =>
        controller.after(world.latency(), () => {
          for (const forget of watches) forget();
          settle();
        });
      const watches = [
        controller.onDeath(cancel),
        actuator.onDeath(() => answer(() => reject(new Error('the connection broke')))),
        controller.after(deadlineMs, () => {
          cancel();
          answer(() => reject(new Error('the deadline has passed')));
        }),
      ];
      const serve = (signal: AbortSignal) =>
        actuator.after(world.latency(), () =>
          implementation[method](request, { signal }).then(
            (response) => world.strikes('lost RPC reply', method) || answer(() => resolve(response)),
            (error) => world.violate(`the actuator's ${method} threw: ${error.stack}`),
          ),
        );
      // A cancellation cannot overtake its request, so a late one is carried out in full.
      if (world.strikes('late RPC', method)) world.straggle(() => serve(new AbortController().signal));
      else if (!world.strikes('lost RPC', method)) serve(cancelled.signal);
      // No transport sends a call twice. Only these rely on that: a further attempt is on record first.
      const isSentOnce =
        method === 'launch' || (method === 'createResource' && request.target.resource.mayDuplicate);
      if (!isSentOnce && world.strikes('repeated RPC', method))
        world.straggle(() => serve(new AbortController().signal));
      world.endanger(controller, method === 'launch' ? 10 : 1);
    });
  }
}
