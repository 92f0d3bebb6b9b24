// What a move would do, and what speaks against it.
import { isLetGo } from '../../libs/kube/machine-api.js';
import { isProtected } from '../../libs/resources/guards.js';
import { BoundsAnnotation } from '../../libs/resources/node-group.js';
import { moveOf, SetOption } from '../../libs/resources/set-options.js';
import { hasControlPlaneRole } from '../../libs/schema/well-known.js';
import { jsonEqual } from '../../libs/util/json.js';
import { counted, listOf } from '../../libs/util/text.js';
import { companionsInCluster, companionsInDrover, oldCopiesFor, reachesControlPlane } from './companions.js';
import {
  annotationsOf,
  foreignFinalizersOf,
  hasFailed,
  hooksOf,
  type Item,
  isDeleting,
  isHooked,
  labelsOf,
  nameOf,
  replicasOf,
  twinsIn,
} from './objects.js';
import { counterpartOf, isCopy, namesOf } from './steps.js';
import {
  autoscalersOf,
  clusterMachinesOf,
  droverMachinesOf,
  healthChecksOf,
  moversOf,
  named,
  namesAsOwner,
  type Survey,
  selects,
} from './survey.js';

export interface Plan {
  name: string;
  /** Empty where there is nothing to do. */
  steps: string[];
  refusals: string[];
  warnings: string[];
}

type Line = string | false | undefined;

const lines = (...all: Line[]) => all.flatMap((each) => each || []);
const only = (name: string, ...refusals: string[]): Plan => ({ name, steps: [], refusals, warnings: [] });
const about = (items: Item[], say: (names: string) => string): Line =>
  items.length > 0 && say(namesOf(items));
const titlesOf = (items: Item[]) => items.map((each) => `${each.kind} ${nameOf(each)}`).join(', ');

export const isControlPlaneSet = (set: Item) =>
  hasControlPlaneRole(set.spec.template?.metadata?.labels ?? {});

/** By the prefix of a label or annotation, or of a field manager's name. */
const KEEPERS: [tool: string, marks: string[]][] = [
  ['Argo CD', ['argocd', 'app.kubernetes.io/instance']],
  [
    'Flux',
    ['kustomize.toolkit.fluxcd.io/', 'helm.toolkit.fluxcd.io/', 'kustomize-controller', 'helm-controller'],
  ],
  ['Helm', ['meta.helm.sh/']],
  ['Hive', ['hive.openshift.io/']],
];

/** Who would make the object again. */
function keeperOf(item: Item): string | undefined {
  const { managedFields = [], ownerReferences: [owner] = [] } = item.metadata;
  const marks = [
    ...Object.keys({ ...labelsOf(item), ...annotationsOf(item) }),
    ...managedFields.map(({ manager = '' }) => manager),
  ];
  const tools = KEEPERS.filter(([, prefixes]) =>
    prefixes.some((prefix) => marks.some((mark) => mark.startsWith(prefix))),
  );
  return tools.map(([tool]) => tool).join(' or ') || (owner && `${owner.kind} ${owner.name}`);
}

function keeperWarnings(items: Item[], where: string): Line[] {
  return items.map((item) => {
    const keeper = keeperOf(item);
    return (
      keeper &&
      `${keeper} seems to manage ${titlesOf([item])}, and would make it again in ${where}. Have it let go first, without pruning: a pruned set takes its VMs with it`
    );
  });
}

const isAutoscaled = (set: Item, side: Survey) =>
  autoscalersOf(set, side).length > 0 || Number(annotationsOf(set)[BoundsAnnotation.max]) > 0;

/** `moving` names every set of this run. */
function twoAutoscalers(set: Item, from: Survey, moving: string[], where: string): Line {
  const staying = from.sets.filter(
    (each) => !moving.includes(nameOf(each)) && !isCopy(each) && isAutoscaled(each, from),
  );
  return (
    from.clusterAutoscaler !== undefined &&
    isAutoscaled(set, from) &&
    about(
      staying,
      (names) =>
        `${where} goes on autoscaling ${names}. Both autoscalers then add a Node for a pending pod that fits either side, so move those too, or keep the pods apart by taints or selectors`,
    )
  );
}

function wouldAdopt(set: Item, machines: Item[], theirs: Survey): Line {
  const others = theirs.sets.filter(
    (each) =>
      nameOf(each) !== nameOf(set) &&
      !isDeleting(each) &&
      machines.some((machine) => selects(each, labelsOf(machine))),
  );
  return about(
    others,
    (names) =>
      `the cluster's MachineSet ${names} selects these Machines too. It would adopt them while they have no owner, and delete its surplus`,
  );
}

function clashes(machines: Item[], autoscalers: Item[], other: Survey, where: string): Line[] {
  const twinOf = twinsIn(other.machines);
  const namesakes = machines.filter((each) => {
    const namesake = named(other.machines, nameOf(each));
    return namesake && !isDeleting(namesake) && twinOf(each) !== namesake;
  });
  const targetOf = (item: Item) => item.spec.scaleTargetRef?.name;
  return [
    about(namesakes, (names) => `${where} has another Machine under the name ${names}`),
    about(
      autoscalers.filter((each) => targetOf(counterpartOf(each, other) ?? each) !== targetOf(each)),
      (names) => `${where} has a MachineAutoscaler ${names} for another set`,
    ),
  ];
}

function twoClusters(theirs: Survey, own: Survey): Line {
  const [theirId, ownId] = [theirs, own].map(
    ({ infrastructure }) => infrastructure?.status?.infrastructureName,
  );
  return (
    theirId &&
    ownId &&
    theirId !== ownId &&
    `Drover's Infrastructure is of the cluster ${ownId}, not ${theirId}`
  );
}

function finalizerWarning(machines: Item[], where: string): Line {
  const finalizers = [...new Set(machines.flatMap(foreignFinalizersOf))];
  return about(
    machines.filter((each) => foreignFinalizersOf(each).length > 0),
    (names) =>
      `the finalizer ${listOf(finalizers)} of ${names} does not move. Its owner sees the Machine deleted in ${where}, and may clean up as if the VM had ended`,
  );
}

function copying(companions: Item[], to: Survey, where: string): { step: Line; warning: Line } {
  const shared = companions.filter(({ kind }) => kind !== 'MachineAutoscaler');
  const missing = shared.filter((each) => !counterpartOf(each, to) || isCopy(counterpartOf(each, to)));
  // Each side fills in defaults of its own.
  const differs = (item: Item) => {
    const kept = new Map(Object.entries(counterpartOf(item, to)?.spec ?? {}));
    return Object.entries(item.spec).some(
      ([field, value]) => kept.has(field) && !jsonEqual(kept.get(field), value),
    );
  };
  const differing = shared.filter(
    (each) => each.kind !== 'Infrastructure' && !missing.includes(each) && differs(each),
  );
  return {
    step: missing.length > 0 && `Copy to ${where}: ${titlesOf(missing)}`,
    warning: differing.length > 0 && `${where} keeps its own ${titlesOf(differing)}, with other settings`,
  };
}

export function planAdoption(
  name: string,
  theirs: Survey,
  own: Survey,
  run: { copy: boolean; moving: string[] },
): Plan {
  const [original, stored] = [named(theirs.sets, name), named(own.sets, name)];
  const underWay = moveOf(annotationsOf(stored)) !== undefined && !isCopy(stored);
  const set = original ?? (underWay ? stored : undefined);
  if (!set)
    return stored && !isCopy(stored) && !run.copy
      ? only(name)
      : only(name, 'the cluster has no such MachineSet');
  if (stored && !isCopy(stored) && (!underWay || run.copy))
    return only(name, 'Drover manages a MachineSet of this name already');
  if (stored && underWay && isDeleting(stored)) return only(name, 'Drover is still letting go of it');

  const [all, movers] = [clusterMachinesOf(set, theirs), moversOf(set, theirs)];
  const autoscalers = autoscalersOf(set, theirs);
  const copies = copying(companionsInCluster(set, theirs), own, 'Drover');
  const unlaunched = all.filter((each) => !each.spec.providerID && !isDeleting(each));
  const twinOf = twinsIn(own.machines);
  const heldElsewhere = movers.filter((each) => {
    const twin = twinOf(each);
    return twin && !underWay && !namesAsOwner(twin, set);
  });
  const refusals = lines(
    (isControlPlaneSet(set) || all.some((each) => hasControlPlaneRole(labelsOf(each)))) &&
      "it has control plane Machines. They stay with the cluster, since etcd's operator sees no others",
    !underWay && isDeleting(set) && 'the cluster is deleting it',
    twoClusters(theirs, own),
    about(heldElsewhere, (names) => `Drover holds the VMs of ${names} already, outside this set`),
    ...clashes(movers, autoscalers, own, 'Drover'),
  );
  const withMachines = `with ${counted(movers.length, 'Machine')}${movers.length > 0 ? ` (${namesOf(movers)})` : ''}`;
  const withAutoscaler = autoscalers.length > 0 ? ` and ${titlesOf(autoscalers)}` : '';
  const oldCopies = [...(stored && isCopy(stored) ? [stored] : []), ...oldCopiesFor(set, theirs, own)];
  const replacesCopy = oldCopies.length > 0 && `Drop Drover's earlier copy of ${titlesOf(oldCopies)}`;
  if (run.copy) {
    const steps = lines(
      replacesCopy,
      copies.step,
      `Copy the set ${withMachines}${withAutoscaler}. The cluster is only read`,
    );
    return {
      name,
      steps,
      refusals,
      warnings: lines(
        copies.warning,
        about(unlaunched, (names) => `left out, for want of a VM: ${names}`),
      ),
    };
  }

  const hooked = movers.filter((each) => Object.values(hooksOf(each)).flat().length > 0);
  const strangers = theirs.machines.filter(
    (each) => namesAsOwner(each, set) && !all.includes(each) && !isDeleting(each),
  );
  const lacking = replicasOf(set) - movers.length;
  return {
    name,
    steps: lines(
      replacesCopy,
      copies.step,
      underWay ? 'Go on with the move that was begun' : `Store the set${withAutoscaler} in Drover`,
      original && `In the cluster, hook its Machines, and delete the set${withAutoscaler} without them`,
      `Take over the VMs, ${withMachines}, and see each in the cloud`,
      "Remove the cluster's Machines, and leave their VMs",
    ),
    refusals: lines(
      ...refusals,
      wouldAdopt(set, movers, theirs),
      !underWay &&
        about(
          unlaunched.filter((each) => !hasFailed(each)),
          (names) =>
            `there is no VM on record for ${names}. Wait for the cluster to launch it, or scale the set down`,
        ),
      !underWay &&
        about(
          unlaunched.filter(hasFailed),
          (names) => `${names} failed with no VM on record. Delete it in the cluster, or scale the set down`,
        ),
    ),
    warnings: lines(
      ...keeperWarnings([...(original ? [original] : []), ...autoscalers], 'the cluster'),
      twoAutoscalers(set, theirs, run.moving, 'the cluster'),
      copies.warning,
      about(
        all.filter((each) => isDeleting(each) && !isHooked(each, name)),
        (names) => `the cluster is deleting ${names}, and finishes that itself`,
      ),
      about(strangers, (names) => `the set no longer selects ${names}, which the cluster keeps`),
      about(
        hooked,
        (names) =>
          `the lifecycle hooks of ${names} move too. Their owners see the cluster's Machines deleted, and may act as before a drain, so point them at Drover's API first`,
      ),
      finalizerWarning(movers, 'the cluster'),
      !underWay &&
        lacking > 0 &&
        `the set lacks ${counted(lacking, 'Machine')}, which Drover launches after the move`,
    ),
  };
}

/** `theirs` is undefined where the manifests are only printed. */
export function planHandBack(name: string, theirs: Survey | undefined, own: Survey, moving: string[]): Plan {
  const [set, made] = [named(own.sets, name), theirs && named(theirs.sets, name)];
  const past = 'If it was handed back, "drover get machinesets,machines --at TIME -o yaml" still shows it';
  if (!set) return made ? only(name) : only(name, `Drover has no such MachineSet. ${past}`);
  const move = moveOf(annotationsOf(set));
  if (isCopy(set)) return { ...only(name), steps: ["Drop Drover's copy. The cluster keeps the set"] };
  if (isDeleting(set)) {
    if (!move) return only(name, 'it is being deleted');
    return {
      ...only(name),
      steps: ['Wait for Drover to let go of it'],
      warnings: theirs ? [] : [`its manifests were printed before. ${past}`],
    };
  }

  const machines = droverMachinesOf(set, own);
  const autoscalers = autoscalersOf(set, own);
  const stillborn = machines.filter((each) => hasFailed(each) && !each.spec.providerID);
  const members = machines.filter((each) => selects(set, labelsOf(each)) && !stillborn.includes(each)).length;
  const copies = theirs && copying(companionsInDrover(set, own), theirs, 'the cluster');
  const ownOptions = Object.keys(annotationsOf(set)).filter(
    (key) => key.startsWith('drover.dev/') && key !== SetOption.move && key !== SetOption.release,
  );
  const whole = `the set, with ${counted(machines.length, 'Machine')}${autoscalers.length > 0 ? ` and ${titlesOf(autoscalers)}` : ''}`;
  const joining =
    theirs && !move
      ? clusterMachinesOf(set, theirs).filter((each) => !isDeleting(each) && !twinsIn(machines)(each))
      : [];
  const lingering = (theirs?.machines ?? []).filter(
    (each) => isLetGo(each) && foreignFinalizersOf(each).length > 0 && named(machines, nameOf(each)),
  );
  return {
    name,
    steps: lines(
      move ? 'Go on from the move that was begun' : 'Release the set, so that it holds still',
      'Wait until each VM has the name by which the Machine API looks for it',
      theirs ? `Create ${whole}, in the cluster` : `Print the manifests of ${whole}`,
      copies?.step,
      'Remove them from Drover, and leave the VMs',
    ),
    refusals: lines(
      made && !move && 'the cluster has a MachineSet of this name already',
      !theirs &&
        move === 'in' &&
        'its adoption is unfinished, so the cluster may have part of it. Give --kubeconfig',
      about(
        [set, ...machines].filter((each) => isProtected(annotationsOf(each))),
        (names) => `the annotation drover.dev/protect keeps ${names} in Drover`,
      ),
      theirs && twoClusters(theirs, own),
      about(
        lingering,
        (names) =>
          `the cluster still shows the deleted Machine ${names}, whose name is needed. Remove its finalizer ${listOf([...new Set(lingering.flatMap(foreignFinalizersOf))])} there`,
      ),
      theirs && wouldAdopt(set, machines, theirs),
      !made && about(joining, (names) => `the set would also adopt the cluster's ${names}`),
      ...(theirs ? clashes(machines, autoscalers, theirs, 'the cluster') : []),
    ),
    warnings: lines(
      ...keeperWarnings([set, ...autoscalers], 'Drover'),
      finalizerWarning(machines, 'Drover'),
      twoAutoscalers(set, own, moving, 'Drover'),
      copies?.warning,
      about(
        healthChecksOf(set, machines, own).filter(
          (each) => reachesControlPlane(each, set) && !(theirs && counterpartOf(each, theirs)),
        ),
        (names) =>
          `MachineHealthCheck ${names} is left out, since it would select the cluster's control plane too`,
      ),
      ownOptions.length > 0 && `the Machine API ignores ${listOf(ownOptions)}`,
      !move &&
        members > replicasOf(set) &&
        `its replicas rise to ${members}, or the Machine API would delete the surplus`,
      !move &&
        members < replicasOf(set) &&
        `the set lacks ${counted(replicasOf(set) - members, 'Machine')}, which the Machine API launches after the move`,
    ),
  };
}
