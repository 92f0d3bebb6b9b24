import pLimit from 'p-limit';
import { CheckpointUpkeep } from '../../../libs/checkpoints/upkeep.js';
import type { CheckpointWriter } from '../../../libs/checkpoints/writer.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { CommandPorts } from '../shell/command-ports.js';

const EVERY_MS = 60_000;

export function startCheckpoints({ bus, fleet, store, clock }: CommandPorts, writer: CheckpointWriter): void {
  const upkeep = new CheckpointUpkeep({ bus, fleet, catchUp: () => store.catchUp(), now: () => clock.now() });
  // Filling a month takes a minute, and must not hold up the pruning.
  const steps = [() => upkeep.prune(), () => upkeep.fillHistory()].map((step) => ({
    step,
    inTurn: pLimit(1),
  }));
  const complain = (error: unknown) =>
    bus.closed.aborted || bus.log.warn(`cannot keep the checkpoints up now: ${messageOf(error)}`);
  const ask = () => {
    for (const { step, inTurn } of steps) if (inTurn.pendingCount === 0) inTurn(step).catch(complain);
  };
  const timer = setInterval(ask, EVERY_MS).unref();
  bus.closed.addEventListener('abort', () => clearInterval(timer));
  writer.start(ask);
}
