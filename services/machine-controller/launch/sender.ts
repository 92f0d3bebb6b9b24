import { Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { frozenPartOf, type Launch } from '../../../libs/model/launch/state.js';
import type { World } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import { type AttemptResult, type LaunchEffect, onAttempt, onLookup } from './decide.js';

export const LAUNCH_TASK = 'send';

/** Sends one committed attempt, or one look-up, and records how it ended. */
export function runLaunchEffect(shell: Shell, launch: Launch, effect: LaunchEffect): void {
  shell.tasks.run(launch.ref, LAUNCH_TASK, () =>
    effect.type === 'attempt' ? attempt(shell, launch, effect.attempt) : lookUp(shell, launch),
  );
}

async function attempt(shell: Shell, launch: Launch, number: number): Promise<void> {
  let leftBehind = false;
  const reply = await shell.cloud.call(launch.account, Purpose.CREATE, async (actuator, scope) => {
    const response = await shell.heartbeats.during(launch.ref.name, () =>
      actuator.launch({ scope, ...frozenPartOf(launch) }),
    );
    leftBehind = response.leftBehind;
    return response;
  });
  const result: AttemptResult =
    reply.$case === 'error' ? { $case: reply.sent ? 'unclear' : 'refused', value: reply.value } : reply;
  await record(shell, launch, 'attempt', (current, world) =>
    onAttempt(current, number, result, world, leftBehind),
  );
}

async function lookUp(shell: Shell, launch: Launch): Promise<void> {
  const readAt = shell.clock.now();
  const result = await shell.cloud.call(launch.account, Purpose.CREATE, (actuator, scope) =>
    actuator.findLaunched({ scope, ...frozenPartOf(launch) }),
  );
  await record(shell, launch, 'look-up', (current, world) => onLookup(current, result, readAt, world));
}

function record(
  { store }: Shell,
  { ref }: Launch,
  reason: string,
  decide: (launch: Launch, world: World) => DomainEvent[],
): Promise<unknown> {
  return store.change(ref, { reason }, (world) => {
    const launch = world.fleet.launch(ref.name);
    return { events: launch && decide(launch, world) };
  });
}
