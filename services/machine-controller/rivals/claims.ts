// Which VMs the Machines in the cluster's own API hold.
import { isLetGo } from '../../../libs/kube/machine-api.js';
import { type ObjectMeta, qualifiedName } from '../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { canonicalProviderId } from '../../../libs/providers/provider-id.js';
import { MultiMap } from '../../../libs/util/multimap.js';

export interface ClusterMachine {
  metadata: ObjectMeta & { finalizers?: string[] };
  spec?: { providerID?: string };
}

const byName = (name: string) => `name ${name.toLowerCase()}`;

/** Until it has a providerID, the Machine API takes whichever VM has the Machine's name. */
export function claimOf(machine: ClusterMachine | undefined): string | undefined {
  if (!machine || isLetGo(machine)) return undefined;
  const providerId = machine.spec?.providerID;
  return providerId ? canonicalProviderId(providerId) : byName(machine.metadata.name);
}

export class Claims {
  readonly #holders = new MultiMap<string, string>();

  replace(before: ClusterMachine | undefined, after: ClusterMachine | undefined): void {
    const either = before ?? after;
    if (either) this.#holders.move(qualifiedName(either), claimOf(before), claimOf(after));
  }

  /** `<namespace>/<name>` of the cluster's Machine that holds the VM. */
  holderOf(providerId: string, name: string): string | undefined {
    const keys = [canonicalProviderId(providerId), byName(name)];
    return keys.flatMap((key) => [...this.#holders.get(key)]).sort()[0];
  }
}

export function rivalEvents({ ref, vm, rival }: Machine, claims: Claims): DomainEvent[] {
  const holder = vm && claims.holderOf(vm.instance.providerId, ref.name);
  return holder === rival?.machine ? [] : [event('rivalChanged', { machine: holder ?? '' })];
}
