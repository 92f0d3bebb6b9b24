import type { Account, ObjectRef } from '../../gen/drover/v1/cloud.js';
import { placementOf } from '../../providers/placement.js';
import type { Machine } from './state.js';

/** An account has a subject of its own, so that a failing list is one commit and not one per Machine. */
export const ACCOUNT = 'Account';

export function accountKey({ provider, region, credentials }: Account): string {
  return [provider, region, ...(credentials ? [credentials.namespace, credentials.name] : [])].join('/');
}

export function accountRef(key: string): ObjectRef {
  return { kind: ACCOUNT, namespace: '', name: key, uid: key };
}

/** An instance stays in its region, but is reached with the credentials that the spec names now. */
export function accountOf(machine: Machine): Account {
  const { provider, region, credentials } = placementOf(
    machine.spec.providerSpec.value,
    machine.ref.namespace,
  );
  return { provider, region: machine.vm?.region ?? region, credentials };
}
