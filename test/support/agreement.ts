import { expect } from 'vitest';
import { SET_LABEL } from './manifests.js';
import type { ReplicatedStack } from './replicated-stack.js';
import { until } from './until.js';

/** Waits until the sets have these sizes, and the clouds hold their Machines' VMs and nothing else. */
export function untilCloudsMatch(stack: ReplicatedStack, sizes: Record<string, number>, timeoutMs = 60_000) {
  const check = async () => {
    const machines = await stack.list('Machine');
    const described = machines.map(({ metadata, status }) => {
      const settled = ['Provisioned', 'Running'].includes(status.phase);
      return `${metadata.labels[SET_LABEL]} ${settled ? 'settled' : `${metadata.name} ${status.phase}`}`;
    });
    const wanted = Object.entries(sizes).flatMap(([set, size]) => Array(size).fill(`${set} settled`));
    expect(described.sort().join()).toBe(wanted.sort().join());

    const live = await stack.cloud.liveInstances();
    expect(live.map(({ providerId }) => providerId).sort()).toEqual(
      machines.map(({ spec }) => spec.providerID).sort(),
    );
    const ownerless = (await stack.cloud.azureResources())
      .map(({ name }) => name)
      .filter((name) => !machines.some(({ metadata }) => name.startsWith(metadata.name)));
    expect(ownerless).toEqual([]);
    return machines;
  };
  return until('the clouds to match the log', check, { timeoutMs, intervalMs: 200 });
}
