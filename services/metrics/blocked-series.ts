// Read from the log, since a fault found before any cloud call, such as a missing secret, has no call event.
import { type CloudError, ErrorClass } from '../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../libs/gen/drover/v1/log.js';
import type { Failures } from '../../libs/model/common/failures.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { type ByKind, byKind, kindsIn } from '../../libs/model/fleet/kinds.js';
import type { Machine } from '../../libs/model/machine/state.js';
import { lastWord } from '../../libs/util/enums.js';
import { type Family, gauge } from './family.js';
import { NO_CLOUD_STEPS } from './kinds.js';

const CURRENT_ERRORS: ByKind<CloudError[]> = {
  Machine: (machine) => errorsOf(retriedFailures(machine)),
  MachineSet: ({ deletion, failures }) => (deletion ? [] : errorsOf(failures)),
  Launch: ({ closed, lastFailure }) => (lastFailure && !closed ? [lastFailure.error] : []),
  Account: ({ failures }) => errorsOf(failures),
  ...NO_CLOUD_STEPS,
};

const CLASSES = [
  ErrorClass.INVALID,
  ErrorClass.CAPACITY,
  ErrorClass.QUOTA,
  ErrorClass.AUTH,
  ErrorClass.THROTTLED,
  ErrorClass.TRANSIENT,
];

export function blockedSeries(fleet: Fleet): Family {
  const values = kindsIn(CURRENT_ERRORS).flatMap((kind) => {
    const objects = fleet.all(kind).map((each) => byKind(CURRENT_ERRORS, each, undefined) ?? []);
    return CLASSES.map((wanted) => ({
      labels: { kind, class: lastWord(wanted) },
      value: objects.filter((errors) => errors.some(({ errorClass }) => errorClass === wanted)).length,
    }));
  });
  return gauge('drover_blocked_objects', 'Objects with a step that failed and will be tried again', values);
}

/** A Machine keeps the record of a step that it has given up on. */
function retriedFailures({ deletion, failed, failures }: Machine): Failures {
  if (!deletion) return failed ? {} : failures;
  return { [Step.LOOK]: failures[Step.LOOK], [Step.TERMINATE]: failures[Step.TERMINATE] };
}

function errorsOf(failures: Failures): CloudError[] {
  return Object.values(failures).flatMap((failure) => failure?.error ?? []);
}
