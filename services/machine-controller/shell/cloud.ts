import type { Client } from 'nice-grpc';
import type { ActuatorDefinition, Scope } from '../../../libs/gen/drover/v1/actuator.js';
import { type Account, CloudError, ErrorClass, type Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import type { NetworkActuatorDefinition } from '../../../libs/gen/drover/v1/network_actuator.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import { type DeadlineOption, PeerUnreachable } from '../../../libs/service/grpc-client.js';
import { messageOf } from '../../../libs/util/errors.js';

/** Only a restart with other settings brings a missing actuator. */
const NO_ACTUATOR_RETRY_MS = 600_000;

export type Actuator = Client<ActuatorDefinition, DeadlineOption> &
  Client<NetworkActuatorDefinition, DeadlineOption>;

/** The actuator gave no answer. */
export interface NoAnswer {
  $case: 'error';
  value: CloudError;
  /** Whether the actuator may have acted. */
  sent: boolean;
}

/** The way to every cloud. A call never throws: whatever goes wrong is a result to record. */
export class Cloud {
  readonly #actuators: ReadonlyMap<string, Actuator>;
  readonly #fleet: Fleet;
  readonly #observeOnly: boolean;

  /** `observeOnly` is this process's own setting, which holds whatever another replica has recorded. */
  constructor(actuators: ReadonlyMap<string, Actuator>, fleet: Fleet, observeOnly = false) {
    this.#observeOnly = observeOnly;
    this.#actuators = actuators;
    this.#fleet = fleet;
  }

  async call<Result>(
    account: Account,
    purpose: Purpose,
    rpc: (actuator: Actuator, scope: Scope) => Promise<{ result?: Result }>,
  ): Promise<Result | NoAnswer> {
    const { provider } = account;
    const actuator = this.#actuators.get(provider);
    if (!actuator) {
      const message = `this Drover has no ${provider} actuator`;
      return noAnswer({ code: 'NoActuator', message, retryAfterMs: NO_ACTUATOR_RETRY_MS }, false);
    }
    const infrastructure = this.#fleet.infrastructure();
    const infrastructureJson = infrastructure ? JSON.stringify(infrastructure) : '';
    const observeOnly = this.#observeOnly || isObserveOnly(this.#fleet);
    try {
      const { result } = await rpc(actuator, { account, purpose, infrastructureJson, observeOnly });
      if (result === undefined) throw new Error('its reply was empty');
      return result;
    } catch (error) {
      const message = `no answer from the ${provider} actuator: ${messageOf(error)}`;
      return noAnswer({ code: 'ActuatorUnavailable', message }, !(error instanceof PeerUnreachable));
    }
  }
}

function noAnswer(error: Partial<CloudError>, sent: boolean): NoAnswer {
  return { $case: 'error', value: CloudError.create({ ...error, errorClass: ErrorClass.TRANSIENT }), sent };
}
