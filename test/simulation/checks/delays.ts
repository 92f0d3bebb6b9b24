// P2. The due times are read from the state here, and not through the deciders' own helpers.
import { Step } from '../../../libs/gen/drover/v1/log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { correlationId } from '../../../libs/service/logger.js';
import type { World } from '../world.js';

const retryAt = (machine: Machine, step: Step) => machine.failures[step]?.retryAt ?? 0;

/** For each RPC: the Machines that it serves, and from when it may. */
const MACHINE_STEPS = {
  resolve: {
    served: ({ machines }) => machines,
    dueAt: (machine: Machine) => retryAt(machine, Step.LAUNCH),
  },
  describe: {
    served: ({ instances }) => instances.map(({ machine }) => machine),
    dueAt: (machine: Machine) => retryAt(machine, Step.LOOK) || machine.lookAt,
  },
  configure: {
    served: ({ items }) => items.map(({ machine }) => machine),
    dueAt: (machine: Machine) => retryAt(machine, Step.CONFIGURE),
  },
  terminate: {
    served: ({ items }) => items.flatMap(({ instance }) => instance.machine ?? []),
    dueAt: (machine: Machine) => Math.max(machine.vm?.terminateAt ?? 0, retryAt(machine, Step.TERMINATE)),
  },
};

/** `fleet` and `now` are the sender's: a controller answers for every delay that it has read, whoever set it. */
export function checkDue(world: World, fleet: Fleet, now: number, method: string, request): void {
  const check = (name: string, dueAt = 0) => {
    if (dueAt > now) world.violate(`P2: ${method} for ${name}, ${dueAt - now} ms before it is due`);
  };
  if (method === 'findLaunched') check(request.launchId, fleet.launch(request.launchId)?.retryAt);
  if (method === 'describeCapacity')
    check(request.machineSet.name, fleet.machineSet(request.machineSet)?.failures[Step.CAPACITY]?.retryAt);
  if (method === 'describeImages')
    check(request.machineSet.name, fleet.machineSet(request.machineSet)?.failures[Step.IMAGE]?.retryAt);
  // A review reads the cloud because a person asks, and is not the delayed step.
  if (method === 'describe' && world.reviews.has(correlationId())) return;
  const step = MACHINE_STEPS[method];
  for (const ref of step?.served(request) ?? []) {
    const machine = fleet.machine(ref);
    if (machine) check(ref.name, step.dueAt(machine));
  }
}
