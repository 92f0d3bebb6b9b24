// What happens in a recorded log. Add to it with each new kind of event.

import { appender } from '../../libs/eventlog/append.js';
import { Commit, Step } from '../../libs/gen/drover/v1/log.js';
import { ObjectsDefinition, WriteMethod } from '../../libs/gen/drover/v1/objects.js';
import { event } from '../../libs/model/common/events.js';
import { accountRef } from '../../libs/model/machine/account.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { connectGrpc } from '../../libs/service/grpc-client.js';
import {
  bounds,
  clusterAutoscaler,
  headroom,
  podSpec,
  poolSet,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { AZURE } from '../support/clouds.js';
import { instanceIdOf } from '../support/fleet.js';
import {
  awsProviderSpec,
  healthCheck,
  infrastructure,
  LOCATION,
  machine,
  machineSet,
  NAMESPACE,
  REGION,
  SET_LABEL,
  type Stack,
  until,
} from '../support/index.js';
import { priceList } from '../support/manifests.js';
import { nodeNameOf, workloads } from '../support/workloads.js';

export type Scene = (
  stack: Stack,
  /** Waits for an event of that type since the scene began. */
  happened: (type: string) => Promise<unknown>,
  /** Does work that no reader of the log may be present for. */
  offCamera: (work: () => Promise<void>) => Promise<void>,
) => Promise<void>;

export const PATIENCE = { timeoutMs: 60_000, intervalMs: 200 };

export const untilRunning = (stack: Stack, set: string, count: number) =>
  until(
    `${count} Machines of ${set} to run`,
    async () => {
      const all = await stack.list('Machine', `${SET_LABEL}=${set}`);
      return all.length === count && all.every(({ status }) => status.phase === 'Running') && all;
    },
    PATIENCE,
  );

export const fail = (stack: Stack, action: string, code: string, rest = {}) =>
  stack.cloud.addFault({ kind: 'error', action, code, times: 1, ...rest });

export const network = (name: string, spec: object) => ({
  apiVersion: 'drover.dev/v1alpha1',
  kind: 'Network',
  metadata: { name, namespace: NAMESPACE },
  spec: { cidr: '10.8.0.0/16', ...spec },
});

export const SCENES: Record<string, Scene> = {
  async clock(stack, happened) {
    const object = accountRef('aws/ahead');
    const events = [{ kind: event('stepRecovered', { step: Step.LIST }) }];
    await appender(stack.bus)(
      Commit.create({ id: 'ahead', time: Date.now() + 10_000, object, events }),
      object,
      0,
    );
    await happened('ClockCorrected');
  },

  async edits(stack) {
    await stack.apply(infrastructure(), machineSet('idle', { replicas: 0 }));
    await stack.apply(infrastructure({ resourceTags: [{ key: 'team', value: 'a' }] }));
    const edited = machineSet('idle', {
      replicas: 0,
      annotations: { note: 'naïve ✓' },
      spec: { minReadySeconds: 1 },
    });
    Object.assign(edited.metadata, {
      labels: { ...edited.metadata.labels, tier: 'b' },
      finalizers: ['example.com/hold'],
    });
    await stack.apply(edited);
  },

  async launches(stack, happened) {
    await fail(stack, 'RunInstances', 'InsufficientInstanceCapacity');
    await stack.cloud.addFault({ kind: 'drop', action: 'RunInstances', when: 'after', times: 1 });
    await stack.apply(machineSet('pool', { replicas: 4, spec: { minReadySeconds: 1 } }));
    await untilRunning(stack, 'pool', 4);
    await happened('NodeStayedReady');
    await stack.apply(
      machine('dotted.name'),
      machine('wrong', { providerSpec: awsProviderSpec({ instanceType: 'none' }) }),
    );
    await happened('MachineFailed');
    await stack.apply(
      machine('dotted.name', { providerSpec: awsProviderSpec({ tags: [{ name: 'a', value: 'b' }] }) }),
    );
  },

  async abandonedLaunch(stack, happened) {
    await stack.cloud.addFault({ kind: 'drop', action: 'RunInstances', times: 1 });
    const refusal = await fail(stack, 'RunInstances', 'InsufficientInstanceCapacity', { times: undefined });
    await stack.apply(machine('unlucky'));
    await happened('ClaimReleased');
    await stack.cloud.removeFault(refusal);
    await happened('NodeLinked');
  },

  async drainAndRepair(stack, happened) {
    const apps = await workloads(stack);
    const [pod] = await apps.deployment('web');
    const removeBudget = await apps.budget('web');
    const host = (await stack.list('Machine')).find(
      (each) => each.status.nodeRef && nodeNameOf(each) === pod.spec.nodeName,
    );
    await stack.delete('Machine', host.metadata.name);
    await happened('DrainBlocked');
    await removeBudget();
    await happened('ObjectRemoved');

    const [lost, reclaimed] = await untilRunning(stack, 'pool', 4);
    await stack.apply(healthCheck('check', { selector: { matchLabels: { [SET_LABEL]: 'pool' } } }));
    await stack.cloud.hideInstance(instanceIdOf(lost));
    await happened('InstanceLost');
    await stack.cloud.showInstance(instanceIdOf(lost));
    await happened('RemediationStarted');
    await stack.cluster.api.request('DELETE', `/api/v1/nodes/${nodeNameOf(reclaimed)}`);
    await happened('NodeLost');
    await stack.scale('pool', 2);
    await untilRunning(stack, 'pool', 2);
  },

  async azure(stack, happened) {
    await fail(stack, AZURE.actions.launch, AZURE.codes.capacity);
    await stack.apply(AZURE.machineSet('blue', { replicas: 2 }));
    await untilRunning(stack, 'blue', 2);
    await stack.scale('blue', 1);
    await happened('ObjectRemoved');
    await stack.delete('MachineSet', 'blue', 'orphan');
    await happened('OwnersChanged');
  },

  async takeOverAndHandBack(stack, happened) {
    await stack.apply(machineSet('moved'));
    const [exported] = await untilRunning(stack, 'moved', 1);
    const set = await stack.get('MachineSet', 'moved');
    await stack.apply(machineSet('moved', { annotations: { 'drover.dev/release': 'true' } }));
    await stack.delete('MachineSet', 'moved');
    await until('the release', async () => !(await stack.get('Machine', exported.metadata.name)), PATIENCE);
    await happened('StraysChanged');
    await stack.apply(set, exported);
    await happened('InstanceTakenOver');
  },

  async rollout(stack, happened) {
    const annotations = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
    const providerSpec = awsProviderSpec({ instanceType: 'm6i.xlarge' });
    await stack.apply(machineSet('pool', { replicas: 2, annotations, providerSpec }));
    await happened('RolloutEnded');
  },

  async networks(stack, happened) {
    const aws = {
      credentialsSecret: { name: 'aws-cloud-credentials' },
      aws: { region: REGION, zones: [`${REGION}a`] },
    };
    const azure = { credentialsSecret: { name: 'azure-cloud-credentials' }, azure: { location: LOCATION } };
    await fail(stack, 'CreateSubnet', 'RequestLimitExceeded');
    await stack.apply(network('kept', aws), network('brief', azure));
    await until(
      'the Networks',
      async () => (await stack.list('Network')).every(({ status }) => status.phase === 'Ready'),
      PATIENCE,
    );
    await stack.delete('Network', 'brief');
    await happened('ObjectRemoved');
  },

  async autoscaling(stack, happened) {
    const scaleDown = { enabled: true, delayAfterAdd: '1s', unneededTime: '1s' };
    await stack.apply(
      machineSet('elastic', { replicas: 0, machineSpec: { metadata: { labels: { pool: 'elastic' } } } }),
      {
        apiVersion: 'autoscaling.openshift.io/v1',
        kind: 'ClusterAutoscaler',
        metadata: { name: 'default' },
        spec: { scaleDown },
      },
      {
        apiVersion: 'autoscaling.openshift.io/v1beta1',
        kind: 'MachineAutoscaler',
        metadata: { name: 'elastic', namespace: NAMESPACE },
        spec: { minReplicas: 0, maxReplicas: 2, scaleTargetRef: { kind: 'MachineSet', name: 'elastic' } },
      },
    );
    const pods = `/api/v1/namespaces/${(await workloads(stack)).namespace}/pods`;
    for (const pool of ['elastic', 'nowhere']) {
      const spec = { nodeSelector: { pool }, containers: [{ name: 'app', image: 'app.invalid/app' }] };
      await stack.cluster.api.request('POST', pods, { body: { metadata: { name: pool }, spec } });
    }
    await happened('ScaleUpRefused');
    await untilRunning(stack, 'elastic', 1);
    await stack.cluster.api.request('DELETE', pods);
    await happened('RemovalEnded');
  },

  async headroomAndDisputes(stack, happened) {
    const { api } = stack.cluster;
    const pods = `/api/v1/namespaces/${(await workloads(stack)).namespace}/pods`;
    const nodeSelector = { pool: 'elastic' };
    await stack.apply(headroom('spare', 1, { cpu: '1' }, { nodeSelector }));
    await happened('HeadroomAssessed');
    await untilRunning(stack, 'elastic', 1);

    // No scheduler has this name, so the refusal that is written here stands.
    const refuse = async (name: string, affinity = {}) => {
      const spec = podSpec('elastic', { cpu: '100m' }, { schedulerName: 'other', affinity });
      await api.request('POST', pods, { body: { metadata: { name, labels: { name } }, spec } });
      const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
      await api.request('PATCH', `${pods}/${name}/status`, { body: { status: { conditions } } });
    };
    await refuse('disputed');
    await happened('SchedulerDisputed');
    await api.request('DELETE', pods);
    await happened('DisputeForgotten');

    const term = {
      topologyKey: 'kubernetes.io/hostname',
      labelSelector: { matchLabels: { name: 'leader' } },
    };
    await refuse('follower', { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } });
    await refuse('leader');
    await happened('RoomExpected');
    await api.request('DELETE', pods);
    await stack.delete('Headroom', 'spare');
    await untilRunning(stack, 'elastic', 0);
  },

  async prices(stack, happened) {
    await stack.apply(priceList('contract', { discounts: [{ provider: 'aws', percent: 28 }] }));
    await stack.cloud.setPrices({ types: [{ name: 'm6i.large' }], only: true });
    await stack.cloud.configure({ deniedActions: ['pricing:*'] });
    await stack.terminate('machine-controller');
    await stack.start('machine-controller', { DROVER_PRICE_REFRESH: '6h' });
    await happened('OfferingsUnread');
    await stack.cloud.configure({ deniedActions: [] });
  },

  async consolidation(stack, happened) {
    const prices = { 'm6i.2xlarge': '0.4', 'c6i.large': '0.08', 'm6i.large': '0.1' };
    const listed = Object.entries(prices).map(([instanceType, hourly]) => ({
      provider: 'aws',
      instanceType,
      hourly,
    }));
    await stack.apply(priceList('listed', { prices: listed }));
    for (const [index, { instanceType }] of listed.entries()) {
      const options = { replicas: Number(index === 0), annotations: bounds(0, 1) };
      await stack.apply(
        poolSet(`priced-${index}`, 'priced', { ...options, providerSpec: awsProviderSpec({ instanceType }) }),
      );
    }
    const work = workloadsOn(stack);
    await work.deploy('priced', 1, podSpec('priced', { cpu: '1' }));
    await work.untilRunning('priced', 1);
    await fail(stack, 'RunInstances', 'InsufficientInstanceCapacity', {
      naming: 'c6i.large',
      times: undefined,
    });
    const metadata = { name: 'default', annotations: { 'drover.dev/optimize-cost': 'true' } };
    await stack.apply({ ...clusterAutoscaler(scalingDown('1s')), metadata });
    await happened('MoveAbandoned');
    await happened('MoveFinished');
  },

  async stalledRollout(stack, happened) {
    const annotations = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
    const using = (instanceType: string) =>
      machineSet('pool', { replicas: 2, annotations, providerSpec: awsProviderSpec({ instanceType }) });
    await stack.apply(using('none'));
    await happened('RolloutStalled');
    await stack.apply(using('m6i.xlarge'));
    await happened('RolloutEnded');
  },

  async spot(stack, happened) {
    await stack.apply(machineSet('spot', { providerSpec: awsProviderSpec({ spotMarketOptions: {} }) }));
    const [reclaimed] = await untilRunning(stack, 'spot', 1);
    await stack.cloud.interruptInstance(instanceIdOf(reclaimed));
    await happened('InterruptionNoticed');
    await happened('ObjectRemoved');
  },

  async reboot(stack, happened) {
    await stack.apply(machineSet('worn'));
    const [worn] = await untilRunning(stack, 'worn', 1);
    const scheduled = {
      instanceId: instanceIdOf(worn),
      code: 'system-reboot',
      notBefore: '2040-01-01T00:00:00Z',
    };
    await stack.cloud.scheduleEvent(scheduled);
    await happened('NoticeReceived');
    await stack.cloud.scheduleEvent({ ...scheduled, description: '[Canceled] Worn out' });
    await happened('NoticeWithdrawn');
  },

  async failedNetwork(stack, happened) {
    const spec = {
      credentialsSecret: { name: 'aws-cloud-credentials' },
      aws: { region: REGION, zones: [`${REGION}b`] },
    };
    const mended = network('mended', spec);
    await fail(stack, 'CreateSubnet', 'InvalidParameterValue');
    await stack.apply(mended);
    await happened('ResourceFailed');
    await stack.apply({
      ...mended,
      metadata: { ...mended.metadata, annotations: { 'drover.dev/retry': '1' } },
    });
    await happened('NetworkRetried');
  },

  async serverSideApply(stack, happened) {
    const { client, close } = connectGrpc(ObjectsDefinition, {
      address: stack.endpoints.controller,
      token: readCredential(stack.dataDir, 'grpc-token'),
      actor: 'test',
      deadlineMs: 30_000,
      connectMs: 10_000,
    });
    const object = { kind: 'MachineSet', namespace: NAMESPACE, name: 'managed' };
    const bodyJson = JSON.stringify(machineSet('managed', { replicas: 0 }));
    await client
      .write({ object, method: WriteMethod.APPLY, bodyJson, actor: 'test', fieldManager: 'gitops' })
      .finally(close);
    await happened('ManagersChanged');
  },

  async withoutCluster(stack, happened) {
    await stack.cluster.kill('kube-apiserver');
    await happened('ClusterLost');
    await stack.cluster.start('kube-apiserver');
    await stack.terminate('machine-controller');
    await stack.start('machine-controller', { DROVER_KUBECONFIG: '' });
    await happened('ClusterDetached');
  },

  async observing(stack, happened) {
    await stack.terminate('machine-controller');
    await stack.start('machine-controller', { DROVER_OBSERVE_ONLY: 'true' });
    await stack.apply(machine('withheld'));
    await happened('WithheldCounted');
    await stack.terminate('machine-controller');
    await stack.start('machine-controller');
    await happened('NodeLinked');
  },

  async unfinishedWork(stack, happened) {
    const lifecycleHooks = { preTerminate: [{ name: 'backup', owner: 'operator' }] };
    await stack.apply(machine('withheld', { spec: { lifecycleHooks } }));
    await stack.delete('Machine', 'withheld');
    await happened('DrainFinished');
    await fail(stack, 'RunInstances', 'RequestLimitExceeded', { times: undefined });
    await stack.apply(machine('throttled'));
    await happened('AttemptFailed');
  },
};
