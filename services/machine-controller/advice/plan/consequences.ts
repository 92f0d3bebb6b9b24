// What becomes of Machines once the whole input is in the dry run.

import { MachineChanges, PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import { ApplyOutcome } from '../../../../libs/gen/drover/v1/controller.js';
import { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { Resource } from '../../../../libs/model/common/resource.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { HealthCheck } from '../../../../libs/model/health-check/state.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { isOutdated, templateKeyOf } from '../../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { asMachineAutoscaler, boundsOf } from '../../../../libs/model/queries/autoscaler-bounds.js';
import { describeHold } from '../../../../libs/model/queries/holds.js';
import { membersOf } from '../../../../libs/model/queries/membership.js';
import { isPaused, ROLLING_UPDATE, SetOption } from '../../../../libs/resources/set-options.js';
import { jsonEqual } from '../../../../libs/util/json.js';
import { listOf } from '../../../../libs/util/text.js';
import { describeSurplus } from '../../../../libs/views/rollout.js';
import { type HealthWait, hasRemediator } from '../../health-check/diagnosis.js';
import { describeSpared, sparedBy } from '../../machine-set/spared.js';
import type { SetHold } from '../../machine-set/take-over.js';
import { reasonToObserve } from '../../observe-only/mode.js';
import { noteOnBounds, noteOnHeadroom, noteOnSettings } from './autoscaling.js';
import { notesOnBudget, notesOnHolds } from './budgets.js';
import type { DryRun } from './dry-run.js';
import { type Outlook, outlookOf } from './outlook.js';
import { noteOnReach } from './reach.js';

type Consequences = Partial<Pick<PlanResponse, 'machines' | 'notes'>>;

type Outlooks = Outlook & { earlier: Outlook };

const ONE_AT_A_TIME = 'objects are applied one at a time, so on the way the set';

/** `earlier` is what was about to happen anyway. */
export function withConsequences(applied: PlanResponse[], run: DryRun, earlier: Outlook): PlanResponse[] {
  const { fleet } = run;
  const outlook = { ...outlookOf(run), earlier };
  const accepted = new Set(applied.filter(({ outcome }) => outcome !== ApplyOutcome.REFUSED));
  // An object may be in the input twice, and its Machines count once.
  const lastOf = new Map([...accepted].map((each) => [each.object?.uid, each]));
  const own = applied.map((each) =>
    accepted.has(each)
      ? { ...each, ...consequencesOf(each, lastOf.get(each.object?.uid) === each, run, outlook) }
      : each,
  );

  // The input can set off a set or a health check that is not in it.
  const others = [...fleet.machineSets(), ...fleet.healthChecks()].flatMap(({ ref }) => {
    if (lastOf.has(ref.uid) || jsonEqual(changesOf(ref.uid, outlook), changesOf(ref.uid, earlier))) return [];
    const response = PlanResponse.create({ object: ref, outcome: ApplyOutcome.UNCHANGED });
    return { ...response, ...consequencesOf(response, true, run, outlook) };
  });
  return [...own, ...others].map((each) => withObserving(each, fleet));
}

function consequencesOf(
  response: PlanResponse,
  isLast: boolean,
  run: DryRun,
  outlook: Outlooks,
): Consequences {
  const aggregate = response.object && run.fleet.get(response.object);
  if (aggregate?.type === 'machine') return ofMachine(aggregate.state, response, outlook);
  if (!isLast) return {};
  if (aggregate?.type === 'machineSet') return ofSet(aggregate.state, response, run, outlook);
  if (aggregate?.type === 'healthCheck') return ofHealthCheck(aggregate.state, run, outlook);
  if (aggregate?.type === 'budget') return { notes: notesOnBudget(aggregate.state, run.world) };
  if (aggregate?.type === 'headroom' && response.outcome !== ApplyOutcome.UNCHANGED)
    return { notes: [noteOnHeadroom(aggregate.state, run.fleet)] };
  const changes = aggregate?.type === 'resource' && response.outcome !== ApplyOutcome.UNCHANGED;
  return changes ? ofAutoscaler(aggregate.state, run.fleet) : {};
}

function ofMachine(
  machine: Machine,
  { outcome, differences }: PlanResponse,
  { going }: Outlook,
): Consequences {
  const { vm, failed, deletion } = machine;
  if (outcome === ApplyOutcome.CREATED) {
    if (vm) return { notes: [`takes over ${vm.instance.providerId}, and launches nothing`] };
    return failed ? {} : { machines: MachineChanges.create({ create: 1 }) };
  }
  if (deletion || going.has(machine.ref.uid) || !differences.some(({ path }) => path[1] === 'providerSpec'))
    return {};
  if (failed)
    return { notes: ['it stays Failed, and is not launched again for a change to the providerSpec'] };
  return vm ? { notes: ['its VM is not replaced for a change to the providerSpec'] } : {};
}

function ofSet(
  set: MachineSet,
  { differences }: PlanResponse,
  { fleet, world, headStarts }: DryRun,
  outlook: Outlooks,
): Consequences {
  const { ref, rollout } = set;
  const preview = outlook.sets.get(ref.uid);
  if (!preview) return {};
  const staying = membersOf(fleet, set).filter((each) => !outlook.going.has(each.ref.uid));
  const outdated = staying.filter((each) => isOutdated(each, set));
  const bounds = boundsOf(set, fleet);
  const resized = preview.create + preview.remove.length > 0;
  const { created: lacked = 0, removed = [] } = headStarts.get(ref.uid) ?? {};
  const created = lacked - (outlook.earlier.sets.get(ref.uid)?.create ?? 0);
  const stall = rollout?.templateKey === templateKeyOf(set) && rollout.stall;
  // The dry run has carried out a scale-down, but no rollout.
  const scaledDown = preview.remove.filter((each) => fleet.machine(each.ref)?.deletion);
  const rolled = [...preview.remove, ...preview.replace].filter((each) => !fleet.machine(each.ref)?.deletion);
  const notes = [
    removed.length > 0 && `${ONE_AT_A_TIME} has too many Machines and removes ${listOf(removed)}`,
    created > preview.create &&
      `${ONE_AT_A_TIME} may first create ${created}, and then remove the surplus by its deletePolicy`,
    preview.hold && `no Machine is created or removed for now: ${describeSetHold(preview.hold, set)}`,
    ...describeSpared(sparedBy(set, fleet)).map(({ text }) => `the set ${text}`),
    ...notesOnHolds(scaledDown, RemovalReason.SCALE_DOWN, world),
    ...notesOnHolds(rolled, RemovalReason.ROLLOUT, world),
    preview.replace.length > 0 && stall && `the rollout is stalled: ${stall.message}`,
    !preview.hold &&
      outdated.length > 0 &&
      `Machines that differ from the template stay as they are: ${outdated.length}. The annotation ${SetOption.strategy}: ${ROLLING_UPDATE} replaces them`,
    preview.replace.length > 0 &&
      isPaused(set.annotations) &&
      `no Machine is replaced while ${SetOption.paused} is true`,
    noteOnReach(set, staying, differences),
    preview.create > 0 &&
      set.takeOver?.presumed &&
      'this looks like an export, so if the cloud has VMs of the set, it waits for their Machines instead',
    resized && bounds && `the autoscaler may change the count again, from ${bounds.min} to ${bounds.max}`,
  ];
  return { machines: changesOf(ref.uid, outlook), notes: notes.flatMap((note) => note || []) };
}

function describeSetHold(hold: SetHold, set: MachineSet): string {
  switch (hold.reason) {
    case 'HandingBack':
      return 'the set is being handed back';
    case 'Moving':
      return 'the set is moving between the cluster and Drover';
    case 'AwaitingMachines':
      return `the set waits for exported Machines: ${hold.missing} to come`;
    case 'SurplusMachines':
      return `the set ${describeSurplus(set, hold.members)}`;
  }
}

function ofHealthCheck(check: HealthCheck, { world }: DryRun, outlook: Outlook): Consequences {
  const { uid } = check.ref;
  const { waits = [], replace = [], remediate = [] } = outlook.checks.get(uid) ?? {};
  const later = waits
    .flatMap(({ reason, objects }) => (reason === 'Timeout' ? objects : []))
    .flatMap(({ uid, name }) => (outlook.going.has(uid) ? [] : name));
  const inTime = `these are ${hasRemediator(check) ? 'remediated' : 'replaced'} too unless they are healthy in time: ${listOf(later.sort())}`;
  const left = `these are left to a remediator: ${listOf(remediate.map(({ ref }) => ref.name).sort())}`;
  return {
    machines: changesOf(uid, outlook),
    notes: [
      ...notesOnHolds(replace, RemovalReason.UNHEALTHY, world),
      ...(remediate.length > 0 ? [left] : []),
      ...waits.flatMap(noteOn),
      ...(later.length > 0 ? [inTime] : []),
    ],
  };
}

function noteOn(wait: HealthWait): string[] {
  const none = (why: string) => [`no Machine is replaced for now: ${why}`];
  switch (wait.reason) {
    case 'Timeout':
      return [];
    case 'Paused':
      return none('it is paused');
    case 'NodesUnknown':
      return none("the cluster's Nodes cannot be read");
    case 'Held':
      return wait.objects.map(({ name }) => `${name} is not replaced: ${describeHold(wait.hold)}`);
    case 'TooManyUnhealthy': {
      const { expected, healthy, limit } = wait.assessment;
      return none(`${expected - healthy} Machines are unhealthy, and maxUnhealthy allows ${limit}`);
    }
  }
}

function ofAutoscaler(resource: Resource, fleet: Fleet): Consequences {
  if (resource.deletion) return {};
  if (resource.ref.kind === 'ClusterAutoscaler') return { notes: [noteOnSettings(resource, fleet)] };
  return resource.ref.kind === 'MachineAutoscaler'
    ? { notes: [noteOnBounds(asMachineAutoscaler(resource), fleet)] }
    : {};
}

const namesOf = (machines: Machine[] = []) => machines.map(({ ref }) => ref.name).sort();

/** Of a set or a health check. */
function changesOf(uid: string, { sets, checks }: Outlook): MachineChanges {
  const { create = 0, adopt, remove, replace = checks.get(uid)?.replace } = sets.get(uid) ?? {};
  return { create, adopt: namesOf(adopt), remove: namesOf(remove), replace: namesOf(replace) };
}

function withObserving(response: PlanResponse, fleet: Fleet): PlanResponse {
  const { create = 0, remove = [], replace = [] } = response.machines ?? {};
  const held = create + remove.length + replace.length > 0 && reasonToObserve(fleet);
  return held
    ? { ...response, notes: [...response.notes, `this waits while Drover only observes: ${held}`] }
    : response;
}
