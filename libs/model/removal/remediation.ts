// A Machine that another controller has been asked to mend. The record outlives the Machine and its health
// check, so that no request is left behind.

import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { RemediationFault, RemovalEvent, RequestType } from '../../gen/drover/v1/removal_log.js';
import { required } from '../../util/errors.js';

export interface Remediation {
  machine: ObjectRef;
  check: ObjectRef;
  detail: string;
  serial: number;
  grantedAt: number;
  /** Set from the moment at which such an object may exist in the cluster. */
  request?: RequestType;
  requestedAt?: number;
  failure?: { fault: RemediationFault; message: string; count: number; since: number; retryAt: number };
}

/** Changes the map, which is by the Machine's uid. */
export function foldRemediation(all: Record<string, Remediation>, { kind }: RemovalEvent, time: number) {
  const change = (machine: ObjectRef | undefined, to: (was: Remediation) => Partial<Remediation>) => {
    const was = all[machine?.uid ?? ''];
    if (was) all[was.machine.uid] = { ...was, ...to(was) };
  };
  switch (kind?.$case) {
    case 'externalRemediationGranted': {
      const [machine, check] = [required(kind.value.machine, 'machine'), required(kind.value.check, 'check')];
      all[machine.uid] = { ...kind.value, machine, check, grantedAt: time };
      break;
    }
    case 'externalRemediationPrepared':
      change(kind.value.machine, () => ({ request: kind.value.request }));
      break;
    case 'externalRemediationRequested':
      change(kind.value.machine, () => ({ requestedAt: time, failure: undefined }));
      break;
    case 'externalRemediationFailed': {
      const { machine, ...told } = kind.value;
      change(machine, ({ failure }) => {
        const earlier = failure?.fault === told.fault ? failure : undefined;
        return { failure: { ...told, count: (earlier?.count ?? 0) + 1, since: earlier?.since ?? time } };
      });
      break;
    }
    case 'externalRemediationEnded':
      delete all[kind.value.machine?.uid ?? ''];
  }
}
