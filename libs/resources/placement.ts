import type { Provider } from '../providers/provider.js';
import { type JsonObject, textAt } from './json.js';

export const PROVIDER_SPEC_KINDS = {
  aws: 'AWSMachineProviderConfig',
  azure: 'AzureMachineProviderSpec',
} as const satisfies Record<Provider, string>;

/** How a cloud's `status.providerStatus` is spelled. */
interface ProviderStatusShape {
  apiVersion: string;
  kind: string;
  idField: string;
  stateField: string;
  createdCondition: string;
}

/** All that the controller knows of a cloud. */
interface Placement {
  provider: Provider;
  region: string;
  /** Absent for the SDK's default chain. */
  credentials?: { namespace: string; name: string };
  instanceType: string;
  providerStatus: ProviderStatusShape;
  /** The state that the actuator gives a VM which it no longer finds, where an ended one leaves no trace. */
  absentState?: string;
}

export const AZURE_ABSENT_STATE = 'Deleted';

const AWS_STATUS: ProviderStatusShape = {
  apiVersion: 'machine.openshift.io/v1beta1',
  kind: 'AWSMachineProviderStatus',
  idField: 'instanceId',
  stateField: 'instanceState',
  createdCondition: 'MachineCreation',
};

const AZURE_STATUS: ProviderStatusShape = {
  apiVersion: 'machine.openshift.io/v1beta1',
  kind: 'AzureMachineProviderStatus',
  idField: 'vmId',
  stateField: 'vmState',
  createdCondition: 'MachineCreated',
};

/** Takes an admitted `providerSpec.value`, and the namespace of the object that holds it. */
export function placementOf(value: JsonObject, namespace: string): Placement {
  const name = textAt(value, 'credentialsSecret', 'name');
  const credentials = name
    ? { credentials: { namespace: textAt(value, 'credentialsSecret', 'namespace') || namespace, name } }
    : {};
  if (value.kind === PROVIDER_SPEC_KINDS.azure) {
    return {
      provider: 'azure',
      region: textAt(value, 'location').toLowerCase(),
      ...credentials,
      instanceType: textAt(value, 'vmSize'),
      providerStatus: AZURE_STATUS,
      absentState: AZURE_ABSENT_STATE,
    };
  }
  return {
    provider: 'aws',
    region: textAt(value, 'placement', 'region'),
    ...credentials,
    instanceType: textAt(value, 'instanceType'),
    providerStatus: AWS_STATUS,
  };
}
