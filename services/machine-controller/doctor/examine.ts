import type { Check } from '../../../libs/gen/drover/v1/check.js';
import type { Examined } from '../../../libs/gen/drover/v1/doctor.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import { accountKey, accountOf, accountRef } from '../../../libs/model/machine/account.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import { checkOf, notChecked, passed, warned } from '../../../libs/providers/aspects.js';
import { probeOfferings } from '../catalog/probe.js';
import { checkClouds } from '../checks/clouds.js';
import { sampleOf } from '../checks/launches.js';
import { checkPrices, withZoneChecks } from '../checks/offerings.js';
import type { CommandPorts } from '../shell/command-ports.js';
import type { World } from '../shell/decision.js';
import { type ClusterSetUp, checkCluster } from './cluster.js';
import { checkStorage, type StorageSetUp } from './storage.js';

export type SetUp = ClusterSetUp & StorageSetUp;

const subjectOf = (kind: string) => ({ kind, namespace: '', name: '', uid: '' });

/** Every check, as data. `world` may hold a draft, with objects that are not applied yet. */
export async function examine(
  world: World,
  { cloud, bus, store }: CommandPorts,
  setUp: SetUp,
): Promise<Examined[]> {
  const priced = world.policy.priceRefresh ? world.fleet.copy(world.now) : world.fleet;
  const [asked, cluster, storage] = await Promise.all([
    checkClouds(objectsToCheck(world.fleet), world.fleet, cloud),
    checkCluster(world, setUp),
    checkStorage(world, bus, setUp),
    probeOfferings(priced, { cloud, store }, (read) => !read || read.error !== undefined),
  ]);
  const accounts = asked.map((each) => withZoneChecks(each, priced));
  const own: Check[] = [
    ...(accounts.length > 0
      ? []
      : [
          checkOf(
            'accounts',
            notChecked('no MachineSet, Machine or Network names one yet', 'Give your manifests with -f.'),
          ),
        ]),
    checkOf(
      'mode',
      isObserveOnly(world.fleet)
        ? warned(
            'Drover only observes, so it launches and ends nothing',
            'See "drover withheld" for why, and for what it would do.',
          )
        : passed('Drover acts'),
    ),
    ...storage,
  ];
  return [
    ...accounts.flatMap(({ account, checks, objects }) => [
      {
        subject: accountRef(accountKey(account)),
        account,
        checks: [...checks, ...checkPrices(account, priced, world.now)],
      },
      ...objects
        .filter((each) => each.checks.length > 0)
        .map(({ object, checks }) => ({ subject: object, account, checks })),
    ]),
    {
      subject: { ...subjectOf('Cluster'), uid: world.fleet.cluster().uid },
      account: undefined,
      checks: cluster,
    },
    { subject: subjectOf('Drover'), account: undefined, checks: own },
  ];
}

/** A set stands for its Machines, unless they are in another account than its template. */
function objectsToCheck(fleet: Fleet): Aggregate[] {
  const accounts = new Map(fleet.machineSets().map((set) => [set, accountKey(accountOf(sampleOf(set)))]));
  const machines = fleet.machines().filter((machine) => {
    const set = liveSetOf(machine, fleet);
    return !set || accounts.get(set) !== accountKey(accountOf(machine));
  });
  return [
    ...fleet.all('Network'),
    ...fleet.all('MachineSet'),
    ...machines.flatMap(({ ref }) => fleet.get(ref) ?? []),
  ];
}
