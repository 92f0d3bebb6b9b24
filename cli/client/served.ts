import type { KindName } from '../../libs/resources/kinds.js';
import type { MachineSpec } from '../../libs/resources/machine.js';
import type { MachineSetSpec } from '../../libs/resources/machine-set.js';
import type { JsonObject } from '../../libs/util/json.js';

/** Names one object. */
export interface Ref {
  kind: KindName;
  namespace: string;
  name: string;
  /** Tells it from a later object of the same name. */
  uid?: string;
}

/** The fields that the CLI reads of an object from the controller. */
export type ServedObject = {
  kind: KindName;
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    deletionTimestamp?: string;
    finalizers?: string[];
    ownerReferences?: { uid: string }[];
  };
  spec: {
    replicas?: number;
    selector?: { matchLabels?: Record<string, string> };
    template?: MachineSetSpec['template'];
    providerSpec?: MachineSpec['providerSpec'];
  };
  status?: {
    phase?: string;
    errorMessage?: string;
    /** A Network's. */
    message?: string;
    resources?: { state: string }[];
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
    providerStatus?: JsonObject;
  };
};

export function refOf({ kind, metadata: { namespace = '', name, uid } }: ServedObject): Ref {
  return { kind, namespace, name, uid };
}
