// What each object would launch with, and which parts of that a Network has yet to make.

import { ObjectCreated } from '../../../libs/gen/drover/v1/log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { createMachine, type Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import type { Network } from '../../../libs/model/network/state.js';
import { networkHoldingBack, viewOf } from '../../../libs/model/queries/network-use.js';
import type { Aspect } from '../../../libs/providers/aspects.js';
import { cloudOf } from '../../../libs/providers/clouds.js';

interface AwaitedParts {
  network: Network;
  aspects: Aspect[];
}

/** A Machine such as the set would create. */
export function sampleOf({ ref, spec: { template } }: MachineSet): Machine {
  const created = ObjectCreated.create({
    labels: template.metadata?.labels,
    specJson: JSON.stringify(template.spec),
  });
  return createMachine(created, { object: { ...ref, kind: 'Machine' }, time: 0 });
}

/** `namesOf` gives the names of a Network's resources. A name that it will not make is looked up like any other. */
export function awaitedBy(
  machine: Machine,
  fleet: Fleet,
  namesOf: (network: Network) => string[],
): AwaitedParts | undefined {
  const network = networkHoldingBack(machine, fleet);
  if (!network || network.deletion) return undefined;
  const { value } = machine.spec.providerSpec;
  const made = cloudOf(value).network.makes(value, viewOf(network), namesOf(network));
  return { network, aspects: (Object.keys(made) as Aspect[]).filter((aspect) => made[aspect]) };
}
