// A Drover beside a stand-in for the Machine API, for the tests of `adopt` and `hand-back`.
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { CLOUDS, withClouds } from './clouds.js';
import { type MachineApi, startMachineApi } from './machine-api.js';
import { NAMESPACE, SET_LABEL } from './manifests.js';
import { type Stack, startStack } from './stack.js';
import { until } from './until.js';

export const namesIn = (objects) => objects.map(({ metadata }) => metadata.name).sort();

export const machineAutoscaler = (name: string) => ({
  apiVersion: 'autoscaling.openshift.io/v1beta1',
  kind: 'MachineAutoscaler',
  metadata: { name, namespace: NAMESPACE },
  spec: {
    minReplicas: 1,
    maxReplicas: 4,
    scaleTargetRef: { apiVersion: 'machine.openshift.io/v1beta1', kind: 'MachineSet', name },
  },
});

/** One of each for a file's tests, which keep apart by their sets' names. */
export function besideMachineApi({ chartRoles = false } = {}) {
  const [stack, theirs] = [{} as Stack, {} as MachineApi];
  beforeAll(async () => {
    const options = {
      cluster: { nodeGraceMs: 120_000 },
      chartRoles: chartRoles && { approveCertificates: true },
      simulator: { leaseMs: 20_000 },
      env: { DROVER_APPROVE_CERTIFICATES: 'true' },
    };
    Object.assign(stack, await startStack(withClouds(CLOUDS, options)));
    Object.assign(theirs, await startMachineApi(stack));
  });
  afterEach(() => expect(theirs.faults.splice(0)).toEqual([]));
  afterAll(async () => {
    await theirs.stop?.();
    await stack.stop?.();
  });

  const inCluster = async (set: string) =>
    (await theirs.list('Machine')).filter(({ metadata }) => metadata.labels[SET_LABEL] === set);
  const inDrover = (set: string) => stack.list('Machine', `${SET_LABEL}=${set}`);
  const untilRunning = (read: typeof inDrover, set: string, count: number) =>
    until(`${count} Machines of ${set} to run`, async () => {
      const machines = await read(set);
      return (
        machines.length === count && machines.every(({ status }) => status?.phase === 'Running') && machines
      );
    });
  const runningInCluster = (set: string, count: number) => untilRunning(inCluster, set, count);
  const runningInDrover = (set: string, count: number) => untilRunning(inDrover, set, count);
  const isOwnedBy =
    (set) =>
    ({ metadata }) =>
      metadata.ownerReferences?.[0]?.uid === set.metadata.uid;

  /** All that either side has done to VMs. */
  async function upheaval() {
    await theirs.catchUp();
    const calls = CLOUDS.flatMap(({ actions }) => [actions.launch, actions.terminate]);
    return {
      acts: [...theirs.acts],
      // The preflight tries its rights with dry runs.
      calls: (await stack.cloud.requests())
        .filter(({ params }) => !params?.DryRun)
        .map(({ action }) => action)
        .filter((each) => calls.includes(each)),
      vms: (await stack.cloud.liveInstances()).map(({ id }) => id).sort(),
    };
  }

  return {
    stack,
    theirs,
    inCluster,
    inDrover,
    runningInCluster,
    runningInDrover,
    upheaval,
    move: (...args: string[]) => stack.cli([...args, '--kubeconfig', stack.cluster.kubeconfig]),

    /** Gives the names of its Machines. */
    async growInCluster(set, ...others) {
      await theirs.create(set, ...others);
      return namesIn(await runningInCluster(set.metadata.name, set.spec.replicas));
    },

    async expectInDrover(name: string, machines: string[]) {
      const set = await until(`${name} to be at rest`, async () => {
        const set = await stack.get('MachineSet', name);
        const held = (await inDrover(name)).some(({ status }) =>
          status.conditions.some(({ type }) => type === 'SoleManager'),
        );
        return !held && !set.status.conditions && set.status.readyReplicas === machines.length && set;
      });
      expect(set.spec.replicas).toBe(machines.length);
      const members = (await inDrover(name)).filter(isOwnedBy(set));
      expect(namesIn(members)).toEqual(machines);
      expect(JSON.stringify([set, members])).not.toContain('drover.dev/');
      expect([await theirs.get('MachineSet', name), await inCluster(name)]).toEqual([undefined, []]);
    },

    async expectInCluster(name: string, machines: string[]) {
      await theirs.catchUp();
      const [set, members] = [
        await theirs.get('MachineSet', name),
        await runningInCluster(name, machines.length),
      ];
      expect(set.spec.replicas).toBe(machines.length);
      expect(namesIn(members.filter(isOwnedBy(set)))).toEqual(machines);
      expect(JSON.stringify([set, members])).not.toContain('drover.dev/');
      expect([await stack.get('MachineSet', name), await inDrover(name)]).toEqual([undefined, []]);
    },
  };
}
