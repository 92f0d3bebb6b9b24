// What becomes of Machines once the whole input is in the draft.
import { MachineChanges, PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import { ApplyOutcome } from '../../../../libs/gen/drover/v1/controller.js';
import type { Fleet } from '../../../../libs/model/fleet.js';
import type { Machine } from '../../../../libs/model/machine.js';
import type { MachineSet } from '../../../../libs/model/machine-set.js';
import { membersOf } from '../../../../libs/model/membership.js';
import { isOutdated } from '../../../../libs/model/rollout-template.js';
import { jsonEqual } from '../../../../libs/resources/json.js';
import { readNodeGroup } from '../../../../libs/resources/node-group.js';
import { ROLLING_UPDATE, SetOption } from '../../../../libs/resources/set-options.js';
import { previewSet, type SetPreview } from '../../machine-set/preview.js';
import { reasonToObserve } from '../../oversight/mode.js';
import type { Draft } from './draft.js';

type Consequences = Partial<Pick<PlanResponse, 'machines' | 'notes'>>;

export function withConsequences(applied: PlanResponse[], { fleet, earlier }: Draft): PlanResponse[] {
  const accepted = applied.filter(({ outcome }) => outcome !== ApplyOutcome.REFUSED);
  // An object may be in the input twice, and its Machines count once.
  const lastOf = new Map(accepted.map((each) => [each.object?.uid, each]));
  const own = applied.map((each) => ({
    ...each,
    ...consequencesOf(each, lastOf.get(each.object?.uid) === each, fleet),
  }));

  // A Machine in the input can join or leave a set that is not in it.
  const others = fleet.machineSets().flatMap((set) => {
    const before = earlier.get(set.ref.uid);
    if (!before || lastOf.has(set.ref.uid)) return [];
    const now = ofSet(set, fleet);
    if (!now.machines || jsonEqual(now.machines, changesOf(before))) return [];
    return PlanResponse.create({ object: set.ref, outcome: ApplyOutcome.UNCHANGED, ...now });
  });
  return [...own, ...others].map((each) => withObserving(each, fleet));
}

function consequencesOf(response: PlanResponse, isLast: boolean, fleet: Fleet): Consequences {
  const aggregate = response.object && fleet.get(response.object);
  if (aggregate?.type === 'machineSet') return isLast ? ofSet(aggregate.state, fleet) : {};
  return aggregate?.type === 'machine' ? ofMachine(aggregate.state, response) : {};
}

function ofMachine({ vm, failed }: Machine, { outcome, differences }: PlanResponse): Consequences {
  if (outcome === ApplyOutcome.CREATED) {
    if (vm) return { notes: [`takes over ${vm.instance.providerId}, and launches nothing`] };
    return failed ? {} : { machines: MachineChanges.create({ create: 1 }) };
  }
  const respecified = vm && differences.some(({ path }) => path[1] === 'providerSpec');
  return respecified ? { notes: ['its VM is not replaced for a change to the providerSpec'] } : {};
}

function ofSet(set: MachineSet, fleet: Fleet): Consequences {
  if (set.deletion) return {};
  const preview = previewSet(set, fleet);
  const going = new Set([...preview.remove, ...preview.replace]);
  const outdated = [...membersOf(fleet, set), ...preview.adopt].filter(
    (each) => !going.has(each) && isOutdated(each, set),
  );
  const { bounds } = readNodeGroup(set.annotations);
  const resized = preview.create + preview.remove.length > 0;
  const notes = [
    preview.held && `no Machine is created or removed for now: ${preview.held}`,
    !preview.held &&
      outdated.length > 0 &&
      `Machines that differ from the template stay as they are: ${outdated.length}. The annotation ${SetOption.strategy}: ${ROLLING_UPDATE} replaces them`,
    preview.create > 0 &&
      set.takeOver?.presumed &&
      'this looks like an export, so if the cloud has VMs of the set, it waits for their Machines instead',
    resized && bounds && `the autoscaler may change the count again, from ${bounds.min} to ${bounds.max}`,
  ];
  return { machines: changesOf(preview), notes: notes.flatMap((note) => note || []) };
}

function changesOf({ create, adopt, remove, replace }: SetPreview): MachineChanges {
  const names = (machines: Machine[]) => machines.map(({ ref }) => ref.name).sort();
  return { create, adopt: names(adopt), remove: names(remove), replace: names(replace) };
}

function withObserving(response: PlanResponse, fleet: Fleet): PlanResponse {
  const { create = 0, remove = [], replace = [] } = response.machines ?? {};
  const held = create + remove.length + replace.length > 0 && reasonToObserve(fleet);
  return held
    ? { ...response, notes: [...response.notes, `this waits while Drover only observes: ${held}`] }
    : response;
}
