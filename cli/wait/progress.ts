import { isOutdated } from '../../libs/model/machine-set/rollout-template.js';
import type { KindName } from '../../libs/resources/kinds.js';
import { matches } from '../../libs/resources/selector.js';
import { isPaused, rolloutLimits, rollsOut } from '../../libs/resources/set-options.js';
import { groupBy } from '../../libs/util/collections.js';
import { counted } from '../../libs/util/text.js';
import type { Ref, ServedObject } from '../client/served.js';

/** How far one object has come. */
export interface Progress {
  state: 'waiting' | 'done' | 'failed';
  summary: string;
  /** What holds it back, such as the cloud's errors. */
  obstacles: string[];
}

const MAX_OBSTACLES = 5;
/** These say that a deletion would wait, which matters only once there is one. */
const HOOK_CONDITIONS = ['Drainable', 'Terminable'];

const phaseOf = (machine: ServedObject) => machine.status?.phase || 'Provisioning';
const isDeleting = (object: ServedObject) => object.metadata.deletionTimestamp !== undefined;
const isUp = (machine: ServedObject) => ['Provisioned', 'Running'].includes(phaseOf(machine));
const isFailed = (machine: ServedObject) => phaseOf(machine) === 'Failed';

const find = (ref: Ref, objects: ServedObject[]) =>
  objects.find(
    ({ kind, metadata }) =>
      kind === ref.kind && metadata.name === ref.name && (!ref.uid || metadata.uid === ref.uid),
  );

const machinesOwnedBy = (uid: string | undefined, objects: ServedObject[]) =>
  objects.filter(
    ({ kind, metadata }) =>
      kind === 'Machine' && metadata.ownerReferences?.some((owner) => owner.uid === uid),
  );

/** Null for a kind that is in effect once it is stored. */
export const PROVISIONING: Record<
  KindName,
  ((object: ServedObject, objects: ServedObject[]) => Progress) | null
> = {
  Machine: machineProgress,
  MachineSet: (set, objects) => setProgress(set, machinesOwnedBy(set.metadata.uid, objects)),
  Network: networkProgress,
  MachineHealthCheck: null,
  MachineDisruptionBudget: null,
  Headroom: null,
  PriceList: null,
  MachineAutoscaler: null,
  ClusterAutoscaler: null,
  Infrastructure: null,
};

/** `objects` are those of the target's namespace. */
export function provisioningProgress(target: Ref, objects: ServedObject[]): Progress {
  const object = find(target, objects);
  if (!object || isDeleting(object)) return { state: 'failed', summary: 'it was deleted', obstacles: [] };
  return PROVISIONING[object.kind]?.(object, objects) ?? { state: 'done', summary: 'applied', obstacles: [] };
}

function machineProgress(object: ServedObject): Progress {
  if (isFailed(object))
    return { state: 'failed', summary: `Failed: ${object.status?.errorMessage}`, obstacles: [] };
  const done = isUp(object);
  return {
    state: done ? 'done' : 'waiting',
    summary: phaseOf(object),
    obstacles: done ? [] : obstaclesOf(object),
  };
}

/** As `provisioningProgress`, but a stall is a failure, and a pause is waited out. */
export function rolloutProgress(target: Ref, objects: ServedObject[]): Progress {
  const progress = provisioningProgress(target, objects);
  const set = find(target, objects);
  if (!set || isDeleting(set)) return progress;
  if (!rollsOut(set.metadata.annotations ?? {}))
    return { state: 'failed', summary: 'its rollouts were turned off', obstacles: [] };
  const stall = set.status?.conditions?.find(({ type }) => type === 'RolloutStalled');
  // A cluster that is out of reach says nothing about the rollout.
  if (stall && stall.reason !== 'ClusterUnavailable')
    return {
      state: 'failed',
      summary: `the rollout has stalled (${stall.reason})`,
      obstacles: [stall.message ?? ''],
    };
  if (progress.state !== 'done') return progress;
  if (messagesOf(set, 'RolledOut', 'False').length > 0) return { ...progress, state: 'waiting' };
  const remarks = [...messagesOf(set, 'RolledOut', 'True'), ...messagesOf(set, 'ImageUpToDate', 'False')];
  return { state: 'done', summary: 'successfully rolled out', obstacles: remarks.filter(Boolean) };
}

function networkProgress(network: ServedObject): Progress {
  const { phase = 'Provisioning', message, resources = [] } = network.status ?? {};
  if (phase === 'Failed') return { state: 'failed', summary: `Failed: ${message}`, obstacles: [] };
  if (phase === 'Ready') return { state: 'done', summary: phase, obstacles: [] };
  const ready = resources.filter(({ state }) => state === 'Ready').length;
  const summary = resources.length > 0 ? `${ready} of ${resources.length} resources ready` : phase;
  return { state: 'waiting', summary, obstacles: message ? [message] : [] };
}

function networkDeletionProgress({ status }: ServedObject): Progress | undefined {
  const left = status?.resources?.filter(({ state }) => !['Waiting', 'Deleted', 'Kept'].includes(state));
  if (!left?.length && !status?.message) return undefined;
  const summary = `Deleting, with ${left?.length ?? 0} of ${status?.resources?.length ?? 0} resources left`;
  return { state: 'waiting', summary, obstacles: status?.message ? [status.message] : [] };
}

function setProgress(set: ServedObject, owned: ServedObject[]): Progress {
  const wanted = set.spec.replicas ?? 0;
  const leaving = owned.filter(isDeleting);
  const members = owned.filter(
    (machine) => !isDeleting(machine) && matches(set.spec.selector ?? {}, machine.metadata.labels ?? {}),
  );
  const pending = members.filter((machine) => !isUp(machine));
  const counts = [...groupBy([...pending, ...leaving], phaseOf)].map(
    ([phase, { length }]) => `${length} ${phase}`,
  );
  // The count alone is also right between two steps of a rollout.
  const rollout = messagesOf(set, 'RolledOut', 'False').map((message) => `rolling out: ${message}`);
  const provisioned = `${members.length - pending.length} of ${wanted} provisioned`;
  const summary = [provisioned, ...counts.sort(), ...rollout].join(', ');

  // A Failed Machine may be about to go: if a rollout replaces it, or while there are too many.
  const staying = rollout.length > 0 ? members.filter((machine) => isUpToDate(machine, set)) : members;
  const failed = staying.length > wanted ? [] : staying.filter(isFailed);
  if (failed.length > 0) return { state: 'failed', summary, obstacles: sharedObstacles(failed) };
  // A paused rollout does not end, and keeps its surge, which can only be of new Machines.
  const { annotations = {} } = set.metadata;
  const paused = rollout.length > 0 && isPaused(annotations);
  const surge = paused ? Math.min(staying.length, rolloutLimits(annotations, wanted).surge) : 0;
  const isAtCount = members.length >= wanted && members.length <= wanted + surge;
  const done = isAtCount && pending.length + leaving.length === 0 && (paused || rollout.length === 0);
  const obstacles = [
    ...messagesOf(set, 'RolloutStalled', 'True'),
    ...messagesOf(set, 'TakenOver', 'False'),
    ...sharedObstacles([...pending, ...leaving]),
  ];
  return { state: done ? 'done' : 'waiting', summary, obstacles };
}

/** The condition RolloutStalled cannot tell: just after an apply, it is still about the old template. */
function isUpToDate({ metadata, spec: { providerSpec } }: ServedObject, set: ServedObject): boolean {
  const { annotations = {} } = metadata;
  const { template } = set.spec;
  if (!providerSpec || !template) return true;
  return !isOutdated({ annotations, spec: { providerSpec } }, { spec: { template } });
}

function messagesOf(object: ServedObject, type: string, status: string): string[] {
  return (object.status?.conditions ?? [])
    .filter((each) => each.type === type && each.status === status)
    .map(({ message = '' }) => message);
}

export function deletionProgress(target: Ref, objects: ServedObject[]): Progress {
  const object = find(target, objects);
  const machines = machinesOwnedBy(target.uid, objects);
  if (machines.length > 0) {
    const summary = `${counted(machines.length, 'Machine')} left`;
    return { state: 'waiting', summary, obstacles: sharedObstacles(machines.filter(isDeleting)) };
  }
  if (!object) return { state: 'done', summary: 'gone', obstacles: [] };
  const ofNetwork = object.kind === 'Network' && networkDeletionProgress(object);
  if (ofNetwork) return ofNetwork;
  const { finalizers = [] } = object.metadata;
  const summary =
    finalizers.length > 0 ? `Deleting, with the finalizers ${finalizers.join(', ')}` : 'Deleting';
  return { state: 'waiting', summary, obstacles: obstaclesOf(object) };
}

function obstaclesOf(object: ServedObject): string[] {
  const { errorMessage, conditions = [], providerStatus } = object.status ?? {};
  if (errorMessage) return [errorMessage];
  // A launch that has met no error yet, and an instance that has ended, are on their way.
  const harmless = (reason = '') =>
    reason === 'InstanceMissing' || (reason === 'InstanceNotCreated' && !providerStatus);
  return conditions
    .filter(({ status, reason }) => status !== 'True' && !harmless(reason))
    .filter(({ type }) => isDeleting(object) || !HOOK_CONDITIONS.includes(type))
    .flatMap(({ message }) => message || []);
}

/** A thousand Machines that one error holds back make one line. */
function sharedObstacles(machines: ServedObject[]): string[] {
  const all = machines.flatMap((machine) =>
    obstaclesOf(machine).map((text) => ({ text, name: machine.metadata.name })),
  );
  return [...groupBy(all, ({ text }) => text)]
    .slice(0, MAX_OBSTACLES)
    .map(
      ([text, [first, ...rest]]) =>
        `${first.name}${rest.length > 0 ? ` and ${rest.length} more` : ''}: ${text}`,
    );
}
