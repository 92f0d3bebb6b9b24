// Moves that are interrupted, disturbed or refused. Most run the commands' code in this process, to get between its writes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { adopt } from '../../cli/move/adopt.js';
import { handBack } from '../../cli/move/hand-back.js';
import { planAdoption, planHandBack } from '../../cli/move/plan.js';
import { clusterSide, withDroverSide } from '../../cli/move/side.js';
import { survey } from '../../cli/move/survey.js';
import { tolerate } from '../../libs/kube/api.js';
import { AWS, AZURE } from '../support/clouds.js';
import { conditionOf, instanceIdOf, untilCondition, untilResyncs } from '../support/fleet.js';
import { healthCheck, infrastructure, NAMESPACE, SET_LABEL } from '../support/manifests.js';
import { besideMachineApi, machineAutoscaler, namesIn } from '../support/moves.js';
import { cleanEnv, DROVER } from '../support/processes.js';
import { until } from '../support/until.js';

const {
  stack,
  theirs,
  move,
  upheaval,
  growInCluster,
  inCluster,
  inDrover,
  runningInDrover,
  expectInCluster,
  expectInDrover,
} = besideMachineApi({ chartRoles: true });

class Killed extends Error {}

type Around = (write: string, send: () => Promise<void>) => Promise<void>;

/** Plans and moves as the command does, with `around` each write. Gives the warnings of the move. */
async function run(direction, name: string, around: Around = (_, send) => send(), timeoutMs = 60_000) {
  const warnings: string[] = [];
  const wrap = (where: string, side) => {
    const wrapped = ['create', 'patch', 'delete', 'replaceSpec'].map((verb) => [
      verb,
      (item, change) => {
        const write = [where, verb, item.kind, item.metadata.name, JSON.stringify(change)];
        return around(write.join(' ').trim(), () => side[verb](item, change));
      },
    ]);
    return { ...side, ...Object.fromEntries(wrapped) };
  };
  let thrown: unknown;
  await withDroverSide({ dataDir: stack.dataDir }, NAMESPACE, async (drover) => {
    const cluster = clusterSide(stack.cluster.api, NAMESPACE);
    const [there, own] = await Promise.all([survey(cluster), survey(drover)]);
    const plan =
      direction === adopt
        ? planAdoption(name, there, own, { copy: false, moving: [name] })
        : planHandBack(name, there, own, [name]);
    expect(plan.refusals).toEqual([]);
    if (plan.steps.length === 0) return;
    const sides = { cluster: wrap('cluster', cluster), drover: wrap('drover', drover) };
    await direction(name, { ...sides, timeoutMs, say() {}, warn: (line) => warnings.push(line) }).catch(
      (error) => {
        thrown = error;
      },
    );
  });
  if (thrown) throw thrown;
  return warnings;
}

const unlessKilled = (error) => {
  if (!(error instanceof Killed)) throw error;
};

/** Dies before each write, then after it, and starts anew each time. Gives the writes. */
async function runKilledAtEveryWrite(direction, name: string) {
  const [met, done] = [new Set<string>(), new Set<string>()];
  const around: Around = async (write, send) => {
    if (done.has(write)) return send();
    if (met.has(write)) {
      await send();
      done.add(write);
      // The cluster's controllers get to act on each state that a kill can leave.
      if (write.startsWith('cluster')) await theirs.catchUp();
    }
    met.add(write);
    throw new Killed();
  };
  while (!(await run(direction, name, around).catch(unlessKilled)));
  return [...done];
}

/** Runs `act` once, just before the first write that matches. */
function before(pattern: RegExp, act: () => Promise<unknown>): Around {
  let acted = false;
  return async (write, send) => {
    if (!acted && pattern.test(write)) {
      acted = true;
      await act();
    }
    return send();
  };
}

const killedBefore = (pattern: RegExp) => before(pattern, () => Promise.reject(new Killed()));

const SICK = { type: 'Sick', status: 'True' };
const checkFor = (set: string) =>
  healthCheck(set, {
    selector: { matchLabels: { [SET_LABEL]: set } },
    unhealthyConditions: [{ ...SICK, timeout: '0s' }],
  });

/** Has the stand-in's health check delete it. The Node then recovers, or Drover's copy of the check would act too. */
async function sicken(name: string) {
  const node = (await theirs.get('Machine', name)).status.nodeRef.name;
  const report = (status: string) =>
    stack.cluster.api
      .request('PATCH', `/api/v1/nodes/${node}/status`, {
        contentType: 'application/strategic-merge-patch+json',
        body: {
          status: { conditions: [{ ...SICK, status, lastTransitionTime: new Date(0).toISOString() }] },
        },
      })
      .catch(tolerate(404));
  await until('the health check to delete it', async () => {
    await report('True');
    const machine = await theirs.get('Machine', name);
    return !machine || machine.metadata.deletionTimestamp;
  });
  await report('False');
  await theirs.catchUp();
}

/** A health check spares a Machine that has no set, unless its view is a moment old. */
async function remediate(name: string) {
  await theirs.remove('Machine', name);
  await theirs.catchUp();
}

describe('killed', () => {
  it.each([AWS, AZURE])(
    'before and after each write, a move on $name finishes and touches no VM',
    async (cloud) => {
      const name = `swept-${cloud.name}`;
      const check = healthCheck(name, { selector: { matchLabels: { [SET_LABEL]: name } } });
      if (cloud === AWS) await theirs.create(infrastructure());
      const machines = await growInCluster(
        cloud.machineSet(name, { replicas: 2 }),
        machineAutoscaler(name),
        check,
      );
      const start = await upheaval();
      const untouched = async () => expect(await upheaval()).toEqual(start);

      const inward = await runKilledAtEveryWrite(adopt, name);
      await untouched();
      await expectInDrover(name, machines);
      expect(await stack.get('MachineAutoscaler', name)).toBeDefined();
      await theirs.remove('MachineHealthCheck', name);
      const outward = await runKilledAtEveryWrite(handBack, name);
      await expectInCluster(name, machines);
      for (const kind of ['MachineAutoscaler', 'MachineHealthCheck'])
        expect(await theirs.get(kind, name)).toBeDefined();
      await untouched();
      expect(inward.length).toBeGreaterThanOrEqual(14);
      expect(outward.length).toBeGreaterThanOrEqual(10);
    },
  );

  it('by SIGKILL, each command finishes when it is run again', async () => {
    const machines = await growInCluster(AWS.machineSet('shot', { replicas: 2 }));
    const start = await upheaval();
    for (const [command, cue] of [
      ['adopt', 'no longer scales'],
      ['hand-back', 'has found every VM'],
    ]) {
      const args = [command, 'machineset', 'shot', '--yes'];
      const env = { ...cleanEnv(), DROVER_DATA_DIR: stack.dataDir };
      const child = spawn(process.execPath, [DROVER, ...args, '--kubeconfig', stack.cluster.kubeconfig], {
        env,
      });
      child.stdout.on('data', (text) => String(text).includes(cue) && child.kill('SIGKILL'));
      expect((await once(child, 'exit'))[1]).toBe('SIGKILL');
      expect(await move(...args)).toMatchObject({ code: 0 });
      await (command === 'adopt' ? expectInDrover : expectInCluster)('shot', machines);
    }
    expect((await move('hand-back', 'machineset/shot')).stdout).toContain('is handed back already');
    expect(await upheaval()).toEqual(start);
  });

  it('in mid-move, the set holds still and says so, and either command turns the other round', async () => {
    const bounds = {
      'machine.openshift.io/cluster-api-autoscaler-node-group-min-size': '1',
      'machine.openshift.io/cluster-api-autoscaler-node-group-max-size': '3',
    };
    const machines = await growInCluster(AWS.machineSet('torn', { replicas: 2, annotations: bounds }));
    const start = await upheaval();
    await run(adopt, 'torn', killedBefore(/cluster delete MachineSet/)).catch(unlessKilled);
    expect((await theirs.get('MachineSet', 'torn')).metadata.annotations ?? {}).toEqual({});
    await stack.scale('torn', 2);
    expect((await stack.cli(['explain', 'machineset', 'torn'])).stdout).toContain(
      'drover adopt machineset torn',
    );
    await run(handBack, 'torn');
    await expectInCluster('torn', machines);

    await run(adopt, 'torn', killedBefore(/finalizers/)).catch(unlessKilled);
    await run(handBack, 'torn');
    await expectInCluster('torn', machines);
    expect((await theirs.get('MachineSet', 'torn')).metadata.annotations).toMatchObject(bounds);

    await run(adopt, 'torn');
    await run(handBack, 'torn', killedBefore(/cluster create MachineSet/)).catch(unlessKilled);
    await run(adopt, 'torn');
    await expectInDrover('torn', machines);
    expect(await upheaval()).toEqual(start);
  });
});

describe("a Machine that the cluster's health check deletes", () => {
  it.each([
    ['before Drover holds it', 'early', /drover create Machine /],
    ['once Drover holds it', 'late', /cluster delete Machine /],
  ])('%s moves in with the others', async (_, name, moment) => {
    const machines = await growInCluster(AWS.machineSet(name, { replicas: 2 }));
    const start = await upheaval();
    // The deletion comes while the command is down, so that the next run finds it.
    await run(adopt, name, killedBefore(moment)).catch(unlessKilled);
    await remediate(machines[0]);
    expect(await run(adopt, name)).toEqual([]);
    await expectInDrover(name, machines);
    expect(await upheaval()).toEqual(start);
  });

  it('and replaces, once it is hooked, is kept outside the set until its user ends it', async () => {
    const [victim, other] = await growInCluster(
      AWS.machineSet('replaced', { replicas: 2 }),
      checkFor('replaced'),
    );
    const start = await upheaval();
    const warnings = await run(
      adopt,
      'replaced',
      before(/cluster delete MachineSet/, () => sicken(victim)),
    );
    expect(warnings).toEqual([expect.stringContaining(`drover delete machine ${victim}`)]);
    const { acts, calls, vms } = await upheaval();
    const [launch, ...more] = acts.slice(start.acts.length);
    expect([more, calls, vms.length]).toEqual([[], start.calls, start.vms.length + 1]);
    await until(
      'its rival to go',
      async () => !conditionOf(await stack.get('Machine', victim), 'SoleManager'),
    );
    await stack.delete('Machine', victim);
    await until('it to go', async () => !(await stack.get('Machine', victim)));
    await expectInDrover('replaced', [other, launch.replace('launch ', '')].sort());
    expect((await upheaval()).vms).toHaveLength(start.vms.length);
  });

  it('before it is hooked is ended by the cluster, and its replacement moves in', async () => {
    const [victim] = await growInCluster(AWS.machineSet('unhooked', { replicas: 1 }), checkFor('unhooked'));
    const start = await upheaval();
    await run(
      adopt,
      'unhooked',
      before(/lifecycleHooks/, () => sicken(victim)),
    );
    const { acts, calls, vms } = await upheaval();
    const successors = namesIn(await inDrover('unhooked'));
    expect(acts.slice(start.acts.length).sort()).toEqual([
      `drain ${victim}`,
      `launch ${successors[0]}`,
      `terminate ${victim}`,
    ]);
    expect([calls, vms.length]).toEqual([start.calls, start.vms.length]);
    await expectInDrover('unhooked', successors);
  });

  it('on the way back is made again', async () => {
    await stack.apply(AZURE.machineSet('returning', { replicas: 2 }));
    const machines = namesIn(await runningInDrover('returning', 2));
    const start = await upheaval();
    await run(
      handBack,
      'returning',
      before(new RegExp(`create Machine ${machines[1]}`), () => remediate(machines[0])),
    );
    await expectInCluster('returning', machines);
    expect(await upheaval()).toEqual(start);
  });

  it('and replaces on the way back stays in Drover, with its VM', async () => {
    await stack.apply(AWS.machineSet('spared', { replicas: 1 }));
    const [victim] = namesIn(await runningInDrover('spared', 1));
    await theirs.create(checkFor('spared'));
    const start = await upheaval();
    await run(handBack, 'spared', killedBefore(/cluster patch Machine /)).catch(unlessKilled);
    await sicken(victim);
    expect(await run(handBack, 'spared')).toEqual([
      expect.stringContaining(`drover delete machine ${victim}`),
    ]);
    const { acts, calls } = await upheaval();
    expect([acts.slice(start.acts.length), calls]).toEqual([[expect.stringMatching(/^launch/)], start.calls]);
    expect((await stack.get('Machine', victim)).metadata.deletionTimestamp).toBeUndefined();
  });
});

describe('a hand-back', () => {
  it('waits for the Name tags, and keeps the set while the cluster cannot find a VM', async () => {
    const fault = await stack.cloud.addFault({
      kind: 'error',
      action: 'CreateTags',
      code: 'UnauthorizedOperation',
    });
    await stack.apply(AWS.machineSet('nameless', { replicas: 1 }));
    const [machine] = await runningInDrover('nameless', 1);
    const { name } = machine.metadata;
    await stack.cloud.updateInstance(instanceIdOf(machine), { removeTags: ['Name'] });
    const start = await upheaval();
    await expect(run(handBack, 'nameless', undefined, 500)).rejects.toThrow('to get its Name tag');
    expect(await inCluster('nameless')).toEqual([]);
    await stack.cloud.removeFault(fault);

    theirs.blindTo.add(name);
    await expect(run(handBack, 'nameless')).rejects.toThrow(`cannot find the VM of Machine ${name}`);
    expect(namesIn(await inDrover('nameless'))).toEqual([name]);
    theirs.blindTo.clear();
    await run(handBack, 'nameless');
    await expectInCluster('nameless', [name]);
    expect(await upheaval()).toEqual(start);
  });

  it('without a kubeconfig prints manifests that the Machine API takes in their order', async () => {
    await stack.apply(AWS.machineSet('printed', { replicas: 2 }), machineAutoscaler('printed'));
    const machines = namesIn(await runningInDrover('printed', 2));
    const start = await upheaval();
    const { code, stdout } = await stack.cli(['hand-back', 'machineset', 'printed'], { stdin: 'y\n' });
    expect(code).toBe(0);
    const manifests = parseAllDocuments(stdout).map((each) => each.toJS());
    expect(manifests.map(({ kind }) => kind)).toEqual([
      'Machine',
      'Machine',
      'MachineSet',
      'MachineAutoscaler',
    ]);
    await theirs.create(...manifests);
    await expectInCluster('printed', machines);
    expect(await upheaval()).toEqual(start);
  });
});

it('an adoption leaves the Machines in the cluster until Drover sees their VMs', async () => {
  const machines = await growInCluster(AWS.machineSet('unseen', { replicas: 1 }));
  const start = await upheaval();
  const [{ spec }] = await inCluster('unseen');
  const id = spec.providerID.split('/').at(-1);
  await stack.cloud.hideInstance(id);
  await expect(run(adopt, 'unseen', undefined, 3000)).rejects.toThrow('gave up waiting');
  expect((await inCluster('unseen')).map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined]);
  await stack.cloud.showInstance(id);
  await run(adopt, 'unseen');
  await expectInDrover('unseen', machines);
  expect(await upheaval()).toEqual(start);
});

async function restartController(env = {}) {
  await stack.kill('machine-controller');
  await stack.start('machine-controller', env);
}

it('--copy only reads the cluster, and the copy launches nothing once Drover acts', async () => {
  // With the chart's roles, the controller's user lacks the autoscaler's rights.
  const clusterAutoscaler = {
    apiVersion: 'autoscaling.openshift.io/v1',
    kind: 'ClusterAutoscaler',
    metadata: { name: 'default' },
    spec: {},
  };
  const machines = await growInCluster(
    AWS.machineSet('tried', { replicas: 1 }),
    machineAutoscaler('tried'),
    checkFor('tried'),
    clusterAutoscaler,
  );
  const start = await upheaval();
  const versions = async () =>
    [
      await theirs.get('MachineSet', 'tried'),
      await theirs.get('MachineAutoscaler', 'tried'),
      ...(await inCluster('tried')),
    ].map(({ metadata }) => metadata.resourceVersion);
  const asFound = await versions();
  const args = ['adopt', 'machineset', 'tried', '--yes'];
  expect(await move(...args, '--dry-run')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('dry run'),
  });
  expect(await move(...args, '--copy')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('needs an observe-only'),
  });
  expect(await stack.get('MachineSet', 'tried')).toBeUndefined();

  await restartController({ DROVER_OBSERVE_ONLY: 'true' });
  expect(await move(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining('only observes') });
  expect(await move(...args, '--copy')).toMatchObject({ code: 0 });
  expect(await move(...args, '--copy')).toMatchObject({ code: 0 });
  expect(namesIn(await runningInDrover('tried', 1))).toEqual(machines);
  expect((await stack.get('MachineAutoscaler', 'tried')).metadata.deletionTimestamp).toBeUndefined();
  expect(await stack.get('MachineHealthCheck', 'tried')).toBeDefined();
  await theirs.remove('MachineHealthCheck', 'tried');
  await stack.scale('tried', 2);
  expect(await versions()).toEqual(asFound);

  await restartController({ DROVER_APPROVE_CERTIFICATES: 'false' });
  expect(await move(...args)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--approve-certificates'),
  });
  expect(conditionOf(await stack.get('MachineSet', 'tried'), 'Moving').reason).toBe('Copy');
  await expect(stack.delete('Machine', machines[0])).rejects.toThrow("cluster's own API holds its VM");
  await restartController();
  expect(await move(...args)).toMatchObject({ code: 0 });
  await expectInDrover('tried', machines);
  expect(await stack.get('MachineHealthCheck', 'tried')).toBeUndefined();
  expect(JSON.stringify(await stack.list('ClusterAutoscaler'))).not.toContain('move-state');
  expect(await upheaval()).toEqual(start);
});

it("Drover ends no VM while it may not read the cluster's Machines", async () => {
  const annotations = { 'machine.openshift.io/exclude-node-draining': '' };
  await stack.apply(AWS.machine('blind', { labels: { [SET_LABEL]: 'blind' }, annotations }));
  await runningInDrover('blind', 1);
  const start = await upheaval();
  const { api } = stack.cluster;
  const roles = '/apis/rbac.authorization.k8s.io/v1/clusterroles';
  const { metadata, rules } = (await api.request('GET', roles)).items.find((each) =>
    /drover.*machine-controller$/.test(each.metadata.name),
  );
  const grant = (some) => api.request('PATCH', `${roles}/${metadata.name}`, { body: { rules: some } });
  onTestFinished(() => grant(rules));
  // The watch that is open goes on, and looks sound.
  await grant(rules.filter(({ resources }) => !resources.includes('machines')));
  await until('the right to go', async () =>
    (await stack.cli(['doctor'])).stdout.includes('may not list machines'),
  );

  await stack.delete('Machine', 'blind');
  await untilCondition(stack, 'blind', 'InstanceTerminated', "the cluster's own Machines cannot be read");
  await restartController();
  await untilResyncs(stack, 2);
  expect(await upheaval()).toEqual(start);
  await grant(rules);
  await until('the deletion to go on', async () => !(await stack.get('Machine', 'blind')));
});
