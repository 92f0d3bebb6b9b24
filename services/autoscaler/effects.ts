// Carries out a decision's effects, each as a task.

import { type Client, ClientError, Status } from 'nice-grpc';
import type { Logger } from 'pino';
import type { ResizeOrder, ScalingDefinition } from '../../libs/gen/drover/v1/scaling.js';
import type { KubeApi } from '../../libs/kube/api.js';
import { AUTOSCALER_REF } from '../../libs/model/autoscaler/state.js';
import type { Store } from '../../libs/runtime/store.js';
import { PAUSE_AFTER_ERROR_MS, type Tasks } from '../../libs/runtime/tasks.js';
import type { Clock } from '../../libs/util/clock.js';
import { jsonEqual } from '../../libs/util/json.js';
import { PodEvents } from './cluster/pod-events.js';
import { type Effect, ORIGIN, scalingEvent } from './decision.js';
import type { AutoscalerMetrics } from './metrics/metrics.js';
import { MINUTE } from './options.js';
import { dropRefused } from './records.js';
import type { Plan, Scope, Solver } from './solver/problem.js';
import { nominate, openNodes } from './steering/writes.js';
import type { World } from './world.js';

/** After a search, the next waits so many times as long, or a busy cluster would keep a core busy too. */
const REST_PER_SEARCH = 4;

export interface EffectPorts {
  store: Store<World>;
  tasks: Tasks;
  controller: Client<ScalingDefinition>;
  /** Undefined without a kubeconfig. */
  kube: KubeApi | undefined;
  metrics: AutoscalerMetrics;
  clock: Clock;
  log: Logger;
  solve: Solver;
  planned(scope: Scope, plan: Plan): void;
  relistNodes(): Promise<void>;
  failed(what: string, error: unknown): void;
}

export class Effects {
  readonly podEvents: PodEvents | undefined;
  readonly #ports: EffectPorts;

  constructor(ports: EffectPorts) {
    this.#ports = ports;
    this.podEvents = ports.kube && new PodEvents(ports.kube, (error) => ports.failed('post an event', error));
  }

  run(effect: Effect): void {
    const { kube, controller, clock } = this.#ports;
    // A task outlasts its work by a pause, so that a decision on a view that lags does not repeat it at once.
    const start = (subject: string, work: () => Promise<unknown>) =>
      this.#ports.tasks.run(AUTOSCALER_REF, `${effect.type}/${subject}`, async () => {
        await work().catch((error: unknown) => this.#ports.failed(effect.type, error));
        await clock.sleep(PAUSE_AFTER_ERROR_MS);
      });

    if (effect.type === 'resize') {
      const { order } = effect;
      start(`${order.machineSet?.uid}/${order.generation}`, () => this.#resize(order));
    }
    if (effect.type === 'reportHeadroom') start(effect.headroom.uid, () => this.#reportHeadroom(effect));
    if (effect.type === 'plan') start(effect.scope, () => this.#plan(effect));
    if (!kube) return;
    switch (effect.type) {
      case 'reportLinking':
        start(effect.machineSet.uid, () => controller.reportLinking(effect));
        break;
      case 'relistNodes':
        start('', this.#ports.relistNodes);
        break;
      case 'nominate':
        start('', () => nominate(kube, effect.nominations));
        break;
      case 'openNodes':
        start('', () => openNodes(kube, effect.nodes));
        break;
      case 'tellPods':
        for (const pod of effect.pods) this.podEvents?.tell(pod, effect.reason, effect.message, clock.now());
    }
  }

  async #plan({ scope, key, problem }: Extract<Effect, { type: 'plan' }>): Promise<void> {
    const { solve, planned, clock } = this.#ports;
    const began = clock.now();
    planned(scope, { ...(await solve(problem)), key, isNew: true });
    await clock.sleep(Math.min((clock.now() - began) * REST_PER_SEARCH, MINUTE));
  }

  #reportHeadroom({ headroom, assessment }: Extract<Effect, { type: 'reportHeadroom' }>): Promise<unknown> {
    return this.#ports.store.change(headroom, ORIGIN, ({ fleet }) => {
      const found = fleet.get(headroom);
      const isNews =
        found?.type === 'headroom' &&
        found.state.generation === assessment.generation &&
        !jsonEqual(found.state.assessment, assessment);
      return { events: isNews ? [scalingEvent('headroomAssessed', assessment)] : [] };
    });
  }

  async #resize(order: ResizeOrder): Promise<void> {
    const { controller, store, metrics, clock, log } = this.#ports;
    const count = metrics.resizing(order);
    try {
      await controller.resize({ order });
      count();
    } catch (error) {
      if (!isRefusal(error)) throw error;
      log.info(error.details);
      // The next decision may well give the same order.
      await clock.sleep(PAUSE_AFTER_ERROR_MS);
      await store.change(AUTOSCALER_REF, ORIGIN, ({ fleet }) => ({ events: dropRefused(order, fleet) }));
    }
  }
}

function isRefusal(error: unknown): error is ClientError {
  return error instanceof ClientError && [Status.FAILED_PRECONDITION, Status.NOT_FOUND].includes(error.code);
}
