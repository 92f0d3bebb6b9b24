// What happens in a release's second recorded log: the events that take a fault, a race or a restore.

import { join } from 'node:path';
import { expect } from 'vitest';
import { askServing, asNode } from '../soak/cluster-credentials.fixture.js';
import { AZURE } from '../support/clouds.js';
import { instanceIdOf, untilHeld } from '../support/fleet.js';
import {
  awsProviderSpec,
  CLUSTER_ID,
  healthCheck,
  infrastructure,
  machine,
  machineSet,
  NAMESPACE,
  REGION,
  SET_LABEL,
  type Stack,
  until,
} from '../support/index.js';
import { startMachineApi } from '../support/machine-api.js';
import { installRemediator, REBOOT_TEMPLATE } from '../support/remediator.js';
import { nodeNameOf, workloads } from '../support/workloads.js';
import { fail, network, PATIENCE, type Scene, untilRunning } from './scenes.js';

const FOR_EVER = { times: undefined };
const SERVICES = ['autoscaler', 'machine-controller', 'metrics', 'aws-actuator', 'azure-actuator'] as const;

const awsNetwork = (name: string, secret = 'aws-cloud-credentials') =>
  network(name, { credentialsSecret: { name: secret }, aws: { region: REGION, zones: [`${REGION}a`] } });

const roleIn = (account: string) => ({
  credentials: [
    '[default]',
    `role_arn = arn:aws:iam::${account}:role/drover`,
    'source_profile = keys',
    '[keys]',
    'aws_access_key_id = dummy',
    'aws_secret_access_key = dummy',
  ].join('\n'),
});

async function restart(stack: Stack, name: (typeof SERVICES)[number], env = {}) {
  await stack.terminate(name);
  await stack.start(name, env);
}

export const RARE_SCENES: Record<string, Scene> = {
  async troubledTerminations(stack, happened) {
    await stack.apply(
      infrastructure(),
      machineSet('idle', { replicas: 0 }),
      machineSet('pool', { replicas: 3 }),
    );
    const [refused, denied] = await untilRunning(stack, 'pool', 3);
    await fail(stack, 'TerminateInstances', 'UnauthorizedOperation');
    await stack.delete('Machine', refused.metadata.name);
    await happened('StepRecovered');

    const hold = await stack.cloud.addFault({ kind: 'hold', action: 'TerminateInstances' });
    await stack.delete('Machine', denied.metadata.name);
    await untilHeld(stack, hold);
    await stack.cloud.hideInstance(instanceIdOf(denied));
    await stack.cloud.release(hold);
    await happened('TerminationDeferred');
    await stack.cloud.showInstance(instanceIdOf(denied));
  },

  async surplusOfAbandonedLaunch(stack, happened) {
    await untilRunning(stack, 'pool', 3);
    await stack.cloud.addFault({ kind: 'drop', action: 'RunInstances', when: 'after', times: 1 });
    const faults = [
      await fail(stack, 'RunInstances', 'InsufficientInstanceCapacity', FOR_EVER),
      await stack.cloud.addFault({ kind: 'empty', action: 'DescribeInstances', naming: 'client-token' }),
    ];
    await stack.apply(machine('unlucky'));
    await happened('ClaimReleased');
    for (const fault of faults) await stack.cloud.removeFault(fault);
    await happened('SurplusTerminated');
  },

  async externalRemediation(stack, happened) {
    const remediator = await installRemediator(stack.cluster);
    const [ill] = await untilRunning(stack, 'pool', 3);
    await stack.apply(healthCheck('reboots', { remediationTemplate: REBOOT_TEMPLATE }));
    await stack.cloud.silenceKubelet(instanceIdOf(ill));
    for (const type of ['SuspectsChanged', 'ExternalRemediationFailed']) await happened(type);
    await remediator.addTemplate();
    await happened('ExternalRemediationRequested');
    await stack.cloud.resumeKubelet(instanceIdOf(ill));
    await happened('ExternalRemediationEnded');
    await stack.delete('MachineHealthCheck', 'reboots');
  },

  async slowPublicIp(stack, happened) {
    const { minorOperationMs } = await stack.cloud.config();
    await stack.cloud.configure({ minorOperationMs: 2000 });
    await stack.apply(AZURE.machine('public', { providerSpec: AZURE.spec({ publicIP: true }) }));
    await happened('AttemptPaused');
    await stack.cloud.configure({ minorOperationMs });
  },

  async failedAllocation(stack, happened) {
    await stack.cloud.addFault({ kind: 'die', action: AZURE.actions.launch, times: 1 });
    await stack.apply(AZURE.machine('second-try'));
    await happened('InstanceDiscarded');
  },

  async racingTakeOvers(stack, happened) {
    const tags = { [`kubernetes.io/cluster/${CLUSTER_ID}`]: 'owned' };
    const { providerId: providerID } = await stack.cloud.seedInstance({ region: REGION, tags });
    // Only those that are admitted before the first is stored get in.
    await Promise.allSettled(
      ['a', 'b', 'c', 'd'].map((name) => stack.apply(machine(`rival-${name}`, { spec: { providerID } }))),
    );
    await happened('InstanceYielded');
  },

  async certificates(stack, happened) {
    await restart(stack, 'machine-controller', { DROVER_APPROVE_CERTIFICATES: 'true' });
    await happened('CertificateBacklogChanged');
    const [joined] = await untilRunning(stack, 'pool', 3);
    const node = nodeNameOf(joined);
    await askServing(await asNode(stack.cluster, node), node, { dnsNames: [node] });
    await happened('CertificateApproved');
  },

  async failedReplacement(stack, happened) {
    await stack.cloud.addFault({ kind: 'die', code: 'Client.VolumeLimitExceeded', times: 1 });
    await stack.apply(
      healthCheck('check', { selector: { matchLabels: { [SET_LABEL]: 'fragile' } } }),
      machineSet('fragile'),
    );
    await happened('ReplacementsRecovered');
  },

  async controlPlaneDrain(stack, happened) {
    const labels = { 'machine.openshift.io/cluster-api-machine-role': 'master' };
    await stack.apply(machineSet('masters', { replicas: 3, labels }));
    const [first] = await untilRunning(stack, 'masters', 3);
    await stack.delete('Machine', first.metadata.name);
    await happened('ControlPlaneDrainGranted');
    await untilRunning(stack, 'masters', 3);
  },

  async resumedRollout(stack, happened) {
    await fail(stack, 'RunInstances', 'InvalidParameterCombination');
    const annotations = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
    const providerSpec = awsProviderSpec({ instanceType: 'm6i.xlarge' });
    await stack.apply(machineSet('pool', { replicas: 3, annotations, providerSpec }));
    await happened('RolloutStalled');
    const members = await stack.list('Machine', `${SET_LABEL}=pool`);
    await stack.delete('Machine', members.find(({ status }) => status.phase === 'Failed').metadata.name);
    await happened('RolloutResumed');
    await happened('RolloutEnded');
  },

  async handBackOfOne(stack, happened) {
    const [member] = await untilRunning(stack, 'pool', 3);
    const { resourceVersion: _, annotations, ...metadata } = member.metadata;
    await stack.apply({
      ...member,
      metadata: { ...metadata, annotations: { ...annotations, 'drover.dev/release': 'true' } },
    });
    await stack.delete('Machine', metadata.name);
    await happened('MachinesHandedBack');
  },

  async troubledNetwork(stack, happened) {
    const throttles = await Promise.all(
      ['CreateVpc', 'CreateInternetGateway', 'AllocateAddress'].map((action) =>
        fail(stack, action, 'RequestLimitExceeded', FOR_EVER),
      ),
    );
    await stack.apply(awsNetwork('moved', 'late-credentials'));
    await happened('NetworkPlanFailed');
    stack.writeSecret('late-credentials', roleIn('999999999999'));
    await happened('ResourceCreateFailed');
    stack.writeSecret('late-credentials', roleIn('123456789012'));
    await happened('NetworkMoved');

    const subnet = { filters: [{ name: 'tag:Name', values: [`moved-private-${REGION}a`] }] };
    await stack.apply(machine('tenant', { providerSpec: awsProviderSpec({ subnet, securityGroups: [] }) }));
    await happened('NetworkAwaited');
    await fail(stack, 'DescribeNatGateways', 'UnauthorizedOperation');
    for (const fault of throttles) await stack.cloud.removeFault(fault);
    await happened('ResourceReadFailed');
    await happened('NetworkWaitEnded');

    await stack.delete('Network', 'moved');
    await happened('TeardownBlocked');
    await fail(stack, 'DeleteSubnet', 'DependencyViolation');
    await stack.delete('Machine', 'tenant');
    await happened('ResourceDeleteFailed');
    await until('the teardown', async () => !(await stack.get('Network', 'moved')), PATIENCE);
  },

  async troubledAutoscaling(stack, happened) {
    const machineSpec = { metadata: { labels: { pool: 'elastic' } } };
    await stack.apply(
      machineSet('elastic', { replicas: 0, machineSpec }),
      {
        apiVersion: 'autoscaling.openshift.io/v1',
        kind: 'ClusterAutoscaler',
        metadata: { name: 'default' },
        spec: {},
      },
      {
        apiVersion: 'autoscaling.openshift.io/v1beta1',
        kind: 'MachineAutoscaler',
        metadata: { name: 'elastic', namespace: NAMESPACE },
        spec: { minReplicas: 0, maxReplicas: 2, scaleTargetRef: { kind: 'MachineSet', name: 'elastic' } },
      },
    );
    await until(
      'the bounds and the shape of a Node',
      async () => {
        const annotations = Object.keys((await stack.get('MachineSet', 'elastic')).metadata.annotations);
        return [/max-size$/, /vCPU$/].every((wanted) => annotations.some((key) => wanted.test(key)));
      },
      PATIENCE,
    );

    await stack.terminate('machine-controller');
    const pods = `/api/v1/namespaces/${(await workloads(stack)).namespace}/pods`;
    const spec = {
      nodeSelector: { pool: 'elastic' },
      containers: [{ name: 'app', image: 'app.invalid/app' }],
    };
    await stack.cluster.api.request('POST', pods, { body: { metadata: { name: 'waiting' }, spec } });
    await happened('ResizeOrdered').finally(async () => {
      await restart(stack, 'autoscaler', { DROVER_OBSERVE_ONLY: 'true' });
      await stack.start('machine-controller');
    });
    await happened('OrderDropped');

    await fail(stack, 'RunInstances', 'InvalidParameterCombination');
    await restart(stack, 'autoscaler');
    await happened('SetBackedOff');
    await stack.cluster.api.request('DELETE', pods);
    await stack.delete('MachineSet', 'elastic');
    await happened('SetForgotten');
  },

  async twoManagers(stack, happened) {
    const [{ spec }] = await untilRunning(stack, 'pool', 3);
    const theirs = await startMachineApi(stack);
    try {
      await theirs.create(machine('theirs', { spec: { providerID: spec.providerID } }));
      await happened('ClusterMachinesChanged');
      await happened('RivalChanged');
    } finally {
      await theirs.stop();
    }
  },

  async restore(stack, happened, offCamera) {
    const throttle = await fail(stack, 'CreateVpc', 'RequestLimitExceeded', FOR_EVER);
    await stack.apply(awsNetwork('unfinished'));
    await happened('ResourceCreateFailed');
    await Promise.all(SERVICES.map((name) => stack.terminate(name)));
    await stack.cloud.removeFault(throttle);
    const file = join(stack.dataDir, 'fleet.backup');
    await offCamera(async () => {
      expect(await stack.cli(['backup', file])).toMatchObject({ code: 0 });
      expect(await stack.cli(['restore', file, '--replace'])).toMatchObject({ code: 0 });
    });
    await Promise.all(SERVICES.map((name) => stack.start(name)));
    await happened('LogRestored');
    await happened('ResourceSearchStarted');
    await until(
      'the confirmation',
      async () => (await stack.cli(['restore', '--confirm'])).code === 0,
      PATIENCE,
    );
    await happened('RestoreConfirmed');
    await happened('ResourceSearchEnded');
    await happened('NetworkReady');
  },
};
