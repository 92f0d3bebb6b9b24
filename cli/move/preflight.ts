// Asks the doctor and the cluster whether a planned move can be carried through.
import { CheckStatus } from '../../libs/gen/drover/v1/check.js';
import type { Examined } from '../../libs/gen/drover/v1/doctor.js';
import { hasFailed } from '../../libs/providers/aspects.js';
import { KINDS, type KindName } from '../../libs/resources/kinds.js';
import { jsonEqual } from '../../libs/util/json.js';
import { detailOf } from '../advice/checks.js';
import { describeFailure, isRefusal } from '../client/controller.js';
import { companionsInCluster, companionsInDrover } from './companions.js';
import {
  isDeleting,
  machineForDrover,
  nameOf,
  portable,
  setForCluster,
  setForDrover,
  twinsIn,
} from './objects.js';
import type { Plan } from './plan.js';
import type { ClusterSide } from './side.js';
import { counterpartOf, isCopy, type Parties } from './steps.js';
import { moversOf, named, type Survey } from './survey.js';

export type Findings = Pick<Plan, 'refusals' | 'warnings'>;

const OTHER_CLUSTER = 'the kubeconfig is of another cluster than the one that Drover is attached to';

const subjectIn = (found: Examined[], kind: string, name = '') =>
  found.find(({ subject }) => subject?.kind === kind && subject.name === name);

function isAnother(found: Examined[], clusterUid: string): boolean {
  const attached = subjectIn(found, 'Cluster')?.subject?.uid;
  return Boolean(attached) && attached !== clusterUid;
}

/** Only what concerns this set. A copy changes nothing, so a fault is just what it is there to show. */
export function judge(
  found: Examined[],
  name: string,
  clusterUid: string,
  copy: boolean,
  machines: string[] = [],
): Findings {
  const set = subjectIn(found, 'MachineSet', name);
  // A Machine keeps the secret and the region that the template had when it was made.
  const users = [set, ...machines.map((each) => subjectIn(found, 'Machine', each))];
  const accounts = found.filter(
    ({ subject, account }) =>
      subject?.kind === 'Account' && users.some((each) => jsonEqual(account, each?.account)),
  );
  const checks = [...accounts, set, subjectIn(found, 'Cluster'), subjectIn(found, 'Drover')].flatMap(
    (each) => each?.checks ?? [],
  );
  const passes = (aspect: string) =>
    checks.some((each) => each.aspect === aspect && each.status === CheckStatus.OK);
  const findings: Findings = { refusals: isAnother(found, clusterUid) ? [OTHER_CLUSTER] : [], warnings: [] };
  if (copy && passes('mode'))
    findings.refusals.push('--copy needs an observe-only Drover; start it with --observe-only');
  if (!copy && !passes('mode'))
    findings.refusals.push('Drover only observes, so nothing would manage the set; give --copy to try it');
  for (const check of checks) {
    const { aspect, status, remedy } = check;
    if (aspect === 'mode' || (!hasFailed(check) && status !== CheckStatus.WARNING)) continue;
    // A move launches nothing, and the Machine API would lack the room as much.
    const stops =
      aspect === 'connection' || (hasFailed(check) && aspect !== 'quota' && aspect !== 'addresses');
    findings[stops && !copy ? 'refusals' : 'warnings'].push(
      `${aspect}: ${detailOf(check)}${remedy && `. ${remedy}`}`,
    );
  }
  return findings;
}

async function lackingRights(
  cluster: ClusterSide,
  wanted: Partial<Record<KindName, string[]>>,
): Promise<string[]> {
  const rights = Object.entries(wanted).flatMap(([kind, verbs]) =>
    verbs.map((verb) => ({ verb, kind: kind as KindName })),
  );
  const allowed = await Promise.all(rights.map(({ verb, kind }) => cluster.may(verb, kind)));
  return rights
    .filter((_, index) => !allowed[index])
    .map(({ verb, kind }) => `the kubeconfig's user may not ${verb} ${KINDS[kind].plural}`);
}

export async function preflightAdoption(
  name: string,
  theirs: Survey,
  own: Survey,
  copy: boolean,
  { cluster, drover }: Parties,
): Promise<Findings> {
  const stored = named(own.sets, name);
  const set = named(theirs.sets, name) ?? stored;
  if (!set) return { refusals: [], warnings: [] };
  const twinOf = twinsIn(own.machines);
  const arriving = [
    ...companionsInCluster(set, theirs).flatMap((each) => (counterpartOf(each, own) ? [] : portable(each))),
    ...moversOf(set, theirs).flatMap((each) =>
      each.spec.providerID && !twinOf(each) ? machineForDrover(each, name) : [],
    ),
    ...(set === stored ? [] : [setForDrover(set, 'in')]),
  ];
  const change = ['patch', 'delete'];
  const rights = copy
    ? []
    : await lackingRights(cluster, { Machine: change, MachineSet: change, MachineAutoscaler: ['delete'] });
  try {
    const { refusals, warnings } = judge(
      await drover.examine(arriving),
      nameOf(set),
      await cluster.uid(),
      copy,
      moversOf(set, theirs).map(nameOf),
    );
    return { refusals: [...rights, ...refusals], warnings };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { refusals: [...rights, describeFailure(error)], warnings: [] };
  }
}

export async function preflightHandBack(
  name: string,
  theirs: Survey,
  own: Survey,
  { cluster, drover }: Parties,
): Promise<Findings> {
  const set = named(own.sets, name);
  if (!set || isCopy(set) || isDeleting(set)) return { refusals: [], warnings: [] };
  const leaving = [
    ...(named(theirs.sets, name) ? [] : [setForCluster(set, 0)]),
    ...companionsInDrover(set, own).flatMap((each) => (counterpartOf(each, theirs) ? [] : portable(each))),
  ];
  const objections = await Promise.all(leaving.map((each) => cluster.objectionTo(each)));
  const refusals = [
    ...(isAnother(await drover.examine([]), await cluster.uid()) ? [OTHER_CLUSTER] : []),
    ...(await lackingRights(cluster, { Machine: ['create', 'patch', 'delete'], MachineSet: ['patch'] })),
    ...objections.flatMap((each) => each ?? []),
  ];
  return { refusals, warnings: [] };
}
