import { StoredAccount } from '../../gen/account/stored.js';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { evolveFailures, type Failures } from '../common/failures.js';
import { internalKind } from '../common/kind.js';

export interface AccountState {
  ref: ObjectRef;
  failures: Failures;
}

function evolve({ ref, failures }: AccountState, event: DomainEvent, { time }: Occasion): AccountState {
  return { ref, failures: evolveFailures(failures, event, time) };
}

export const accountKind = internalKind({
  type: 'account',
  begin: (event, occasion) => evolve({ ref: occasion.object, failures: {} }, event, occasion),
  evolve,
  stored: StoredAccount,
  references: {},
  times: {},
});
