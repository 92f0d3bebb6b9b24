// Takes one extra Machine through its life by the normal path, and reports each step.
import { ServerError, Status } from 'nice-grpc';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Examined } from '../../../libs/gen/drover/v1/doctor.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import { accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { type Aspect, checkOf, notChecked, type Verdict } from '../../../libs/providers/aspects.js';
import { isControlPlane } from '../../../libs/resources/guards.js';
import { KINDS } from '../../../libs/resources/kinds.js';
import { SetOption } from '../../../libs/resources/set-options.js';
import { required, UserError } from '../../../libs/util/errors.js';
import { sampleOf } from '../checks/launches.js';
import { decideApply } from '../commands/decide.js';
import { notFound, unusedRef } from '../commands/requests.js';
import { requestForTrial } from '../removal/trial.js';
import type { Shell } from '../shell/shell.js';
import { measureLag, replayToken } from './probes.js';
import { Watch } from './watch.js';

const LONGEST_TRIAL_MS = 24 * 3_600_000;

interface Order {
  set: ObjectRef;
  timeoutMs: number;
  actor: string;
  signal: AbortSignal;
}

export async function* trial(shell: Shell, order: Order): AsyncGenerator<Examined> {
  const { timeoutMs, actor, signal } = order;
  if (timeoutMs < 1000 || timeoutMs > LONGEST_TRIAL_MS)
    throw new UserError('the timeout must be from 1s to 24h');
  const machine = await create(shell, order);
  const { ref } = machine;
  const examined = (aspect: Aspect, verdict: Verdict) => ({
    subject: ref,
    account: accountOf(machine),
    checks: [checkOf(aspect, verdict)],
  });
  const remove = () =>
    shell.store.changeMachine(
      ref,
      { reason: 'trial', actor, detail: "the doctor's trial launch was over" },
      (current, world) => requestForTrial(current, world.fleet),
    );

  try {
    yield { subject: ref, account: accountOf(machine), checks: [] };
    for await (const [aspect, verdict] of life(shell, new Watch(shell, ref, timeoutMs, signal)))
      yield examined(aspect, verdict);
  } finally {
    // Should this not be reached, the Machine's annotation ends it.
    await remove();
  }
  yield examined('removal', await new Watch(shell, ref, timeoutMs, signal).untilRemoved());
}

async function* life(shell: Shell, watch: Watch): AsyncGenerator<[Aspect, Verdict]> {
  const ahead: Aspect[] = ['launch', 'read by id', 'read by token', 'list', 'boot', 'token replay', 'join'];
  const { attached } = shell.store.world().cluster;
  const steps: (() => Promise<Verdict[]>)[] = [
    async () => [await watch.until(({ vm }) => vm !== undefined, 'the cloud accepted it')],
    () => measureLag(shell, watch),
    async () => [
      await watch.until(({ vm, node }) => vm?.started === true || node !== undefined, 'its VM runs'),
    ],
    async () => [await replayToken(shell, watch.machine())],
    async () => [
      attached
        ? await watch.until(({ node }) => node?.ready === true, 'its Node is ready', JOIN_REMEDY)
        : notChecked('no cluster is attached', 'Start Drover with --kubeconfig.'),
    ],
  ];
  for (const step of steps) {
    const verdicts = await step();
    for (const verdict of verdicts) yield [required(ahead.shift(), 'the next step'), verdict];
    if (watch.gaveUp) break;
  }
  for (const aspect of ahead) yield [aspect, notChecked('the Machine did not get that far')];
}

const JOIN_REMEDY =
  'Check the user data, the route and security groups to the API server, and "kubectl get csr" for a request that waits.';

async function create(shell: Shell, { set: name, timeoutMs, actor, signal }: Order): Promise<Machine> {
  const { fleet, store } = shell;
  const refuse = (why: string) => new ServerError(Status.FAILED_PRECONDITION, why);
  const set = fleet.machineSet(name);
  if (!set) throw notFound(name);
  if (isObserveOnly(fleet)) throw refuse('Drover only observes, so it launches nothing');
  if (isControlPlane(sampleOf(set)))
    throw refuse(
      `${name.name} makes control plane Machines, and an extra one would change the cluster's quorum`,
    );

  const ref = unusedRef(shell, 'Machine', set.ref.namespace, 'doctor-');
  const manifest = trialManifest(set, ref.name, timeoutMs);
  const origin = { reason: 'trial', actor, object: set.ref, signal };
  const { errors } = await store.change(ref, origin, (world) => decideApply(manifest, ref, false, world));
  const machine = fleet.machine(ref);
  if (!machine)
    throw refuse(`the trial's Machine was refused: ${errors?.map(({ message }) => message).join('; ')}`);
  return machine;
}

/** Without the template's annotations and hooks, which could hold its deletion. The taint keeps pods off its Node. */
function trialManifest({ ref, spec: { template } }: MachineSet, name: string, timeoutMs: number) {
  const { providerSpec, metadata, taints = [] } = template.spec;
  return {
    apiVersion: KINDS.Machine.apiVersion,
    kind: 'Machine',
    metadata: {
      name,
      namespace: ref.namespace,
      labels: template.metadata?.labels ?? {},
      annotations: { [SetOption.trial]: `${Math.ceil(timeoutMs / 1000)}s` },
    },
    spec: {
      providerSpec,
      ...(metadata && { metadata }),
      taints: [...taints, { key: SetOption.trial, effect: 'NoSchedule' }],
    },
  };
}
