import { Metadata, Status } from 'nice-grpc';
import { ApplyOutcome, Cascade } from '../../libs/gen/drover/v1/controller.js';
import { WriteMethod, WriteRequest } from '../../libs/gen/drover/v1/objects.js';
import { withCorrelation } from '../../libs/service/logger.js';
import { NAMESPACE } from '../support/manifests.js';
import type { Controllers } from './controllers.js';
import type { World } from './world.js';

const REFUSALS = [Status.FAILED_PRECONDITION, Status.PERMISSION_DENIED];

export const refOf = (kind: string, name: string) => ({
  kind,
  namespace: kind === 'ClusterAutoscaler' || kind === 'PriceList' ? '' : NAMESPACE,
  name,
  uid: '',
});

/** A person's commands, through the real handlers. */
export class Terminal {
  /** How often a command has been sent again. */
  retries = 0;
  readonly #world: World;
  readonly #controllers: Controllers;

  constructor(world: World, controllers: Controllers) {
    this.#world = world;
    this.#controllers = controllers;
  }

  async apply(manifest): Promise<void> {
    const { outcome, errors } = await this.#send('apply', { objectJson: JSON.stringify(manifest) });
    if (outcome === ApplyOutcome.REFUSED) throw new Error(`apply was refused: ${JSON.stringify(errors)}`);
  }

  async scale(name: string, replicas: number): Promise<void> {
    await this.#send('scale', { machineSet: refOf('MachineSet', name), replicas });
  }

  /** Gives false if a guard refuses it. */
  async delete({ kind, name }, cascade = Cascade.BACKGROUND): Promise<boolean> {
    try {
      await this.#send('delete', { object: refOf(kind, name), cascade });
    } catch (error) {
      if (error.code === Status.NOT_FOUND) return true;
      if (!REFUSALS.includes(error.code)) throw error;
      this.#world.count('deletion refused');
      return false;
    }
    return true;
  }

  /** `null` takes an annotation off. An object that has gone, or is too far gone, refuses. */
  async annotate({ kind, name }, annotations: object): Promise<void> {
    const bodyJson = JSON.stringify({ metadata: { annotations } });
    const request = { object: refOf(kind, name), method: WriteMethod.MERGE_PATCH, bodyJson };
    await this.#send('write', WriteRequest.create({ ...request, actor: 'user', fieldManager: 'kubectl' }));
  }

  async strays() {
    return (await this.#send('listStrays', {})).flatMap(({ strays = [] }) => strays);
  }

  /** Undefined if nothing awaits a review. */
  async review(confirm: boolean) {
    try {
      return (await this.#send('reviewRestore', { confirm }))[0];
    } catch (error) {
      if (error.code !== Status.FAILED_PRECONDITION) throw error;
      return undefined;
    }
  }

  /** Sends the command again whenever its controller dies. */
  async #send(command: string, request: object) {
    const world = this.#world;
    for (; ; await world.scheduler.sleep(1000)) {
      const replica = this.#controllers.any();
      if (!replica) continue;
      const id = world.newId();
      if (command === 'reviewRestore') world.reviews.add(id);
      const reply = await new Promise((resolve, reject) => {
        const forget = replica.process.onDeath(resolve);
        const call = () => collect(replica.commands[command](request, { metadata: Metadata() }));
        withCorrelation(id, call).then(resolve, reject).finally(forget);
      }).finally(() => world.reviews.delete(id));
      if (reply) return reply;
      this.retries++;
    }
  }
}

async function collect(reply) {
  if (!reply[Symbol.asyncIterator]) return reply;
  const pages = [];
  for await (const page of reply) pages.push(page);
  return pages;
}
