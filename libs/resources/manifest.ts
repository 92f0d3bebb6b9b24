import type { SecretRef } from '../gen/drover/v1/cloud.js';
import type { Finding } from '../gen/drover/v1/controller.js';
import type { OwnerReference } from '../gen/drover/v1/log.js';
import type { Provider } from '../providers/provider.js';
import type { JsonObject } from '../util/json.js';
import type { InfrastructureStatus } from './infrastructure.js';
import type { KindName } from './kinds.js';

/** The part of an object that users write. */
export interface Manifest {
  kind: KindName;
  metadata: {
    name: string;
    generateName: string;
    namespace: string;
    labels: Record<string, string>;
    annotations: Record<string, string>;
    finalizers: string[];
    ownerReferences: OwnerReference[];
  };
  spec: JsonObject;
  /** Only for Infrastructure, whose status is input. */
  status?: JsonObject;
}

export interface AdmissionContext {
  /** Absent on create. */
  current?: Manifest;
  /** Whether an update means to remove this field, which it leaves unset. Otherwise the last file tells. */
  removes?(path: string[]): boolean;
  /** Whether that cloud's actuator has the secret. */
  hasSecret?(provider: Provider, secret: SecretRef): boolean;
  deleting: boolean;
  infrastructure?: InfrastructureStatus;
  /** An unknown field is an error instead of a warning. */
  strict: boolean;
}

export interface Admission {
  /** Set only when there are no errors. */
  manifest?: Manifest;
  warnings: Finding[];
  errors: Finding[];
}
