// Every service holds every Machine, so what Machines have in common is held once.
import type { Instance } from '../../gen/drover/v1/cloud.js';
import { intern } from '../../util/intern.js';
import type { Resource } from '../common/resource.js';
import { parseShared } from '../common/shared-json.js';

type Lineage = Pick<Resource, 'generateName' | 'labels' | 'finalizers' | 'owners'>;

export function sharedLineage({ generateName, labels, finalizers, owners }: Lineage): Lineage {
  return parseShared(JSON.stringify({ generateName, labels, finalizers, owners })) as object as Lineage;
}

export function leanInstance(instance: Instance): Instance {
  return {
    ...instance,
    state: intern(instance.state),
    zone: intern(instance.zone),
    instanceType: intern(instance.instanceType),
    launchId: intern(instance.launchId),
    region: intern(instance.region),
    addresses: instance.addresses.map(({ type, address }) => ({ type: intern(type), address })),
  };
}

/** After a spread, each object that gains a field gets a hidden class of its own, which is large and slow. */
export function amended<State extends object>(state: State, change: Partial<State>): State {
  return Object.assign({}, state, change);
}
