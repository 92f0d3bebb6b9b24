// Read from the log, since a fault found before any cloud call, such as a missing secret, has no call event.
import { type CloudError, ErrorClass } from '../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../libs/gen/drover/v1/log.js';
import type { Failures } from '../../libs/model/common/failures.js';
import type { Aggregate } from '../../libs/model/fleet/evolve.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { LAUNCH } from '../../libs/model/launch/state.js';
import { ACCOUNT } from '../../libs/model/machine/account.js';
import type { Machine } from '../../libs/model/machine/state.js';
import { lastWord } from '../../libs/util/enums.js';
import { type Family, gauge } from './family.js';

const KINDS = ['Machine', 'MachineSet', LAUNCH, ACCOUNT];
const CLASSES = [
  ErrorClass.INVALID,
  ErrorClass.CAPACITY,
  ErrorClass.QUOTA,
  ErrorClass.AUTH,
  ErrorClass.THROTTLED,
  ErrorClass.TRANSIENT,
];

export function blockedSeries(fleet: Fleet): Family {
  const values = KINDS.flatMap((kind) => {
    const objects = fleet.all(kind).map(currentErrors);
    return CLASSES.map((wanted) => ({
      labels: { kind, class: lastWord(wanted) },
      value: objects.filter((errors) => errors.some(({ errorClass }) => errorClass === wanted)).length,
    }));
  });
  return gauge('drover_blocked_objects', 'Objects with a step that failed and will be tried again', values);
}

function currentErrors(aggregate: Aggregate): CloudError[] {
  switch (aggregate.type) {
    case 'machine':
      return errorsOf(retriedFailures(aggregate.state));
    case 'machineSet':
      return aggregate.state.deletion ? [] : errorsOf(aggregate.state.failures);
    case 'account':
      return errorsOf(aggregate.state.failures);
    case 'launch': {
      const { closed, lastFailure } = aggregate.state;
      return lastFailure && !closed ? [lastFailure.error] : [];
    }
    default:
      return [];
  }
}

/** A Machine keeps the record of a step that it has given up on. */
function retriedFailures({ deletion, failed, failures }: Machine): Failures {
  if (!deletion) return failed ? {} : failures;
  return { [Step.LOOK]: failures[Step.LOOK], [Step.TERMINATE]: failures[Step.TERMINATE] };
}

function errorsOf(failures: Failures): CloudError[] {
  return Object.values(failures).flatMap((failure) => failure?.error ?? []);
}
