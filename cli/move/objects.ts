// The objects of a move, and the form in which each crosses to the other side.
import { isLetGo } from '../../libs/kube/machine-api.js';
import { canonicalProviderId } from '../../libs/providers/provider-id.js';
import { KINDS, type KindName } from '../../libs/resources/kinds.js';
import type { LifecycleHook } from '../../libs/resources/machine.js';
import { BoundsAnnotation } from '../../libs/resources/node-group.js';
import type { LabelSelector } from '../../libs/resources/selector.js';
import { type Move, SetOption } from '../../libs/resources/set-options.js';
import { HOOK_STAGES, MACHINE_FINALIZER, NO_UID } from '../../libs/schema/well-known.js';
import { withoutKeys } from '../../libs/util/json.js';

type Texts = Record<string, string>;
type Hooks = Partial<Record<(typeof HOOK_STAGES)[number], LifecycleHook[]>>;

/** The fields that a move reads, of any kind and from either side. */
export interface Item {
  apiVersion: string;
  kind: KindName;
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    deletionTimestamp?: string;
    labels?: Texts;
    annotations?: Texts;
    finalizers?: string[];
    ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
    managedFields?: { manager?: string }[];
  };
  spec: {
    replicas?: number;
    selector?: LabelSelector;
    template?: { metadata?: { labels?: Texts } };
    providerID?: string;
    lifecycleHooks?: Hooks;
    scaleTargetRef?: { name: string };
  };
  status?: {
    phase?: string;
    errorMessage?: string;
    infrastructureName?: string;
    conditions?: { type: string; status: string; message?: string }[];
  };
}

const HOOK = 'drover.dev/move';
/** Argo CD prunes what has one of these and is not in Git. */
const ARGO_MARKS = [
  'argocd.argoproj.io/tracking-id',
  'argocd.argoproj.io/instance',
  'app.kubernetes.io/instance',
];

export const nameOf = ({ metadata }: Item) => metadata.name;
export const labelsOf = ({ metadata }: Item) => metadata.labels ?? {};
export const annotationsOf = (item: Item | undefined) => item?.metadata.annotations ?? {};
export const isDeleting = ({ metadata }: Item) => metadata.deletionTimestamp !== undefined;
export const hasFailed = ({ status }: Item) => status?.phase === 'Failed';
export const replicasOf = ({ spec }: Item) => spec.replicas ?? 1;
export const controllerOf = ({ metadata }: Item) => metadata.ownerReferences?.find((each) => each.controller);
export const foreignFinalizersOf = ({ metadata }: Item) =>
  metadata.finalizers?.filter((each) => each !== MACHINE_FINALIZER) ?? [];
export const existenceOf = ({ status }: Item) =>
  status?.conditions?.find(({ type }) => type === 'InstanceExists');

export const isLost = (machine: Item | undefined) =>
  machine !== undefined && existenceOf(machine)?.status === 'False';

/** The Machine among these that holds the same VM. */
export function twinsIn(machines: Item[]): (machine: Item) => Item | undefined {
  const vmOf = ({ spec }: Item) => canonicalProviderId(spec.providerID ?? '');
  const holders = machines.filter((each) => each.spec.providerID && !isLetGo(each));
  const byVm = new Map(holders.map((each) => [vmOf(each), each]));
  return (machine) => byVm.get(vmOf(machine));
}

const hookFor = (setName: string): LifecycleHook => ({ name: HOOK, owner: `machineset/${setName}` });

/** With both, the Machine API neither drains nor ends a Machine that is deleted. */
export function isHooked({ spec }: Item, setName: string): boolean {
  const { name, owner } = hookFor(setName);
  return HOOK_STAGES.every((stage) =>
    spec.lifecycleHooks?.[stage]?.some((hook) => hook.name === name && hook.owner === owner),
  );
}

/** The Machine's own hooks, and with a set's name, those of its move. */
export function hooksOf({ spec }: Item, setName?: string): Required<Hooks> {
  const at = (stage: keyof Hooks) => [
    ...(spec.lifecycleHooks?.[stage] ?? []).filter(({ name }) => name !== HOOK),
    ...(setName ? [hookFor(setName)] : []),
  ];
  return { preDrain: at('preDrain'), preTerminate: at('preTerminate') };
}

/** Owners and finalizers belong to the side that it leaves. An unknown owner would have it deleted. */
export function portable(item: Item, added: Texts = {}): Item {
  const { kind, spec, status } = item;
  const { name, namespace, labels } = item.metadata;
  const annotations = { ...withoutKeys(annotationsOf(item), [SetOption.move, SetOption.release]), ...added };
  return {
    apiVersion: KINDS[kind].apiVersion,
    kind,
    metadata: { name, namespace, labels, ...(Object.keys(annotations).length > 0 && { annotations }) },
    spec,
    ...(kind === 'Infrastructure' && { status }),
  };
}

export const setForDrover = (set: Item, move: Move) => portable(set, { [SetOption.move]: move });

function withHooks(machine: Item, setName?: string): Item['spec'] {
  const stages = Object.entries(hooksOf(machine, setName)).filter(([, hooks]) => hooks.length > 0);
  return { ...machine.spec, lifecycleHooks: stages.length > 0 ? Object.fromEntries(stages) : undefined };
}

/** Without a set's name, the Machine is one that the cluster has deleted, and stays outside any set. */
export function machineForDrover(machine: Item, setName: string | undefined): Item {
  const { deletionTimestamp = '' } = machine.metadata;
  const { metadata, ...rest } = portable(
    machine,
    setName ? {} : { [SetOption.wasDeleting]: deletionTimestamp },
  );
  const { apiVersion, kind } = KINDS.MachineSet;
  const ownerReferences = setName ? [{ apiVersion, kind, name: setName, uid: NO_UID, controller: true }] : [];
  return { ...rest, metadata: { ...metadata, ownerReferences }, spec: withHooks(machine) };
}

/** `hookedFor` is the name of its set. */
export function machineForCluster(machine: Item, name: string, hookedFor?: string): Item {
  const { metadata, ...rest } = portable(machine);
  return {
    ...rest,
    metadata: { ...metadata, name, finalizers: [MACHINE_FINALIZER] },
    spec: withHooks(machine, hookedFor),
  };
}

/** The set's bounds, unless a MachineAutoscaler wrote them. */
export function ownBoundsOf(set: Item): Texts {
  const annotations = annotationsOf(set);
  const keys: string[] = annotations[BoundsAnnotation.owner]
    ? []
    : [BoundsAnnotation.min, BoundsAnnotation.max];
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => keys.includes(key)));
}

/** Not autoscaled, and with room for every Machine, since the cluster would delete a surplus. */
export function setForCluster(set: Item, machines: number, added: Texts = {}): Item {
  const annotations = withoutKeys(annotationsOf(set), [...Object.values(BoundsAnnotation), ...ARGO_MARKS]);
  const labels = set.metadata.labels && withoutKeys(set.metadata.labels, ARGO_MARKS);
  const spec = { ...set.spec, replicas: Math.max(replicasOf(set), machines) };
  return portable({ ...set, metadata: { ...set.metadata, labels, annotations }, spec }, added);
}
