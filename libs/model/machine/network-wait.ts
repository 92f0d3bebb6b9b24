import type { NetworkAwaited, NetworkEvent } from '../../gen/drover/v1/network_log.js';

/** Why a Machine does not launch yet. */
export interface NetworkWait extends NetworkAwaited {
  since: number;
}

export function evolveNetworkWait({ kind }: NetworkEvent, time: number): NetworkWait | undefined {
  return kind?.$case === 'networkAwaited' ? { ...kind.value, since: time } : undefined;
}

export function describeWait({ network, phase }: NetworkAwaited): string {
  return `waiting for Network ${network?.name}, whose phase is ${phase}`;
}
