import { canonicalProviderId } from '../../providers/provider-id.js';
import { MultiMap } from '../../util/multimap.js';
import { controllerOf } from '../common/resource.js';
import { internalIpsOf, internalNamesOf } from '../machine/addresses.js';
import type { Machine } from '../machine/state.js';

/** The owner "uid" under which Machines without a controller are filed. */
const NO_OWNER = '';

type Index = MultiMap<string, string>;

/** The keys of the live Machines, by all that they are looked up by. */
export class MachineIndex {
  readonly byOwner: Index = new MultiMap();
  readonly byClaim: Index = new MultiMap();
  readonly byNodeName: Index = new MultiMap();
  readonly byProviderId: Index = new MultiMap();
  /** Made when first asked for, which only a controller with a cluster does. */
  #addresses: { byIp: Index; byDnsName: Index } | undefined;

  constructor(private readonly everyMachine: () => [key: string, Machine | undefined][]) {}

  get addresses(): { byIp: Index; byDnsName: Index } {
    if (this.#addresses) return this.#addresses;
    this.#addresses = { byIp: new MultiMap(), byDnsName: new MultiMap() };
    for (const [key, machine] of this.everyMachine()) this.#readdress(key, undefined, machine);
    return this.#addresses;
  }

  replace(key: string, before: Machine | undefined, after: Machine | undefined): void {
    if (!before && !after) return;
    this.byOwner.move(key, ownerUidOf(before), ownerUidOf(after));
    this.byClaim.move(key, before?.claim, after?.claim);
    this.byNodeName.move(key, before?.node?.name, after?.node?.name);
    if (before?.vm?.instance.providerId !== after?.vm?.instance.providerId)
      this.byProviderId.move(key, heldIdOf(before), heldIdOf(after));
    if (before?.vm?.instance.addresses !== after?.vm?.instance.addresses) this.#readdress(key, before, after);
  }

  /** Those that hold an instance along with another, in the order that they took it. */
  coHolders(): string[] {
    return [...this.byProviderId.keys()].flatMap((id) => {
      const keys = this.byProviderId.get(id);
      return keys.size > 1 ? [...keys] : [];
    });
  }

  /** Makes the Machine the last to have taken its instance. */
  requeueHolder(key: string, machine: Machine | undefined): void {
    this.byProviderId.move(key, heldIdOf(machine), undefined);
    this.byProviderId.move(key, undefined, heldIdOf(machine));
  }

  #readdress(key: string, before: Machine | undefined, after: Machine | undefined): void {
    if (!this.#addresses) return;
    const { byIp, byDnsName } = this.#addresses;
    for (const address of internalIpsOf(before)) byIp.move(key, address, undefined);
    for (const address of internalIpsOf(after)) byIp.move(key, undefined, address);
    for (const name of internalNamesOf(before)) byDnsName.move(key, name, undefined);
    for (const name of internalNamesOf(after)) byDnsName.move(key, undefined, name);
  }
}

export function ownerUidOf(machine: Machine | undefined): string | undefined {
  return machine && (controllerOf(machine)?.uid ?? NO_OWNER);
}

/** Whether a commit on a Machine can change which Machines its set has, or how many are up to date. */
export function changesMembership(before: Machine | undefined, after: Machine | undefined): boolean {
  return (
    before?.labels !== after?.labels ||
    before?.annotations !== after?.annotations ||
    before?.spec.providerSpec !== after?.spec.providerSpec ||
    before?.owners !== after?.owners ||
    before?.deletion !== after?.deletion
  );
}

function heldIdOf(machine: Machine | undefined): string | undefined {
  return machine?.vm && canonicalProviderId(machine.vm.instance.providerId);
}
