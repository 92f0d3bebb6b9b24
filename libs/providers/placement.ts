import { type JsonObject, textAt } from '../util/json.js';
import { CLOUDS, providerOf } from './clouds.js';
import type { Provider } from './provider.js';

interface Placement {
  provider: Provider;
  region: string;
  /** Absent for the SDK's default chain. */
  credentials?: { namespace: string; name: string };
  instanceType: string;
}

/** Takes an admitted `providerSpec.value`, and the namespace of the object that holds it. */
export function placementOf(value: JsonObject, namespace: string): Placement {
  const provider = providerOf(value);
  const { machine } = CLOUDS[provider];
  const name = textAt(value, 'credentialsSecret', 'name');
  return {
    provider,
    region: machine.regionOf(value),
    ...(name && {
      credentials: { namespace: textAt(value, 'credentialsSecret', 'namespace') || namespace, name },
    }),
    instanceType: machine.instanceTypeOf(value),
  };
}
