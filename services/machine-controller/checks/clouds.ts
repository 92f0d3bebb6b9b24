// Asks the clouds, with reads and dry runs alone, whether the objects can have what they need.

import { Checklist, CheckRequest_Item, type Scope } from '../../../libs/gen/drover/v1/actuator.js';
import type { Check } from '../../../libs/gen/drover/v1/check.js';
import { type Account, ErrorClass, type ObjectRef, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import { isGone } from '../../../libs/model/machine/state.js';
import { type Network, networkAccountOf } from '../../../libs/model/network/state.js';
import { networkOf } from '../../../libs/model/queries/networks.js';
import { checkOf, failedWith, hasFailed, notChecked, passed } from '../../../libs/providers/aspects.js';
import { groupBy } from '../../../libs/util/collections.js';
import { blueprintOf } from '../shell/blueprint.js';
import type { Actuator, Cloud, NoAnswer } from '../shell/cloud.js';
import { fieldAtFault, remedyFor } from '../shell/remedies.js';
import { awaitedBy, sampleOf } from './launches.js';
import { checkRoom, type Demand, demandOf } from './room.js';

type Ask = <Result>(
  account: Account,
  rpc: (actuator: Actuator, scope: Scope) => Promise<{ result?: Result }>,
) => Promise<Result | NoAnswer>;

type Plans = Map<Network, { names: string[]; verdict: Check }>;

/** What is to be asked for one object. */
interface Question {
  object: ObjectRef;
  account: Account;
  item: CheckRequest_Item;
  /** Known without asking, or from a Network's plan. */
  known: Check[];
  demand: Demand;
}

export interface CheckedAccount {
  account: Account;
  checks: Check[];
  objects: { object: ObjectRef; checks: Check[] }[];
}

/** `fleet` may be a draft. Objects that use no cloud are left out. */
export async function checkClouds(
  objects: Aggregate[],
  fleet: Fleet,
  cloud: Cloud,
): Promise<CheckedAccount[]> {
  const infrastructure = fleet.infrastructure();
  const infrastructureJson = infrastructure ? JSON.stringify(infrastructure) : '';
  // With observeOnly, the actuator itself refuses any call that would write.
  const ask: Ask = (account, rpc) =>
    cloud.call(account, Purpose.PLAN, (actuator, scope) =>
      rpc(actuator, { ...scope, infrastructureJson, observeOnly: true }),
    );

  const networks = objects.flatMap((each) => networkOf(each) ?? []).filter(({ deletion }) => !deletion);
  const plans: Plans = new Map(
    await Promise.all(networks.map(async (each) => [each, await planOf(each, ask)] as const)),
  );
  const questions = [...new Set(objects)].flatMap((each) => questionOf(each, fleet, plans) ?? []);
  const groups = [...groupBy(questions, ({ account }) => accountKey(account)).values()];
  const answers = await Promise.all(groups.map((group) => answer(group, fleet, ask)));

  // Two secrets may reach one account, so its room is judged across them.
  const claims = answers.flatMap(({ lists }) =>
    lists.map(([{ demand }, { allowances }]) => ({ ...demand, allowances })),
  );
  return answers.map(({ account, checks, lists }) => {
    const complete = (all: Check[]) => all.map((check) => withRemedy(check, account));
    return {
      account,
      checks: complete(checks),
      objects: lists.map(([{ object, known, demand }, list]) => ({
        object,
        checks: complete([
          ...list.checks,
          ...known,
          ...list.allowances.map((each) => checkRoom(each, demand, claims)),
        ]),
      })),
    };
  });
}

function withRemedy(check: Check, account: Account): Check {
  const { error, remedy } = check;
  if (!error || remedy || !hasFailed(check)) return check;
  const atFault = error.errorClass === ErrorClass.INVALID && error.diagnosis?.fields.length;
  return { ...check, remedy: atFault ? `Mend ${fieldAtFault(error)}.` : remedyFor(error, account) };
}

async function planOf(network: Network, ask: Ask): Promise<{ names: string[]; verdict: Check }> {
  const result = await ask(networkAccountOf(network), (actuator, scope) =>
    actuator.planNetwork({ scope, network: network.ref, specJson: JSON.stringify(network.spec) }),
  );
  if (result.$case === 'error') return { names: [], verdict: checkOf('resources', failedWith(result.value)) };
  const { resources } = result.value;
  const added = resources.filter(({ key }) => !network.parts.some(({ plan }) => plan.key === key));
  const found = `${resources.length}, of which ${added.length} would be new`;
  return { names: resources.map(({ name }) => name), verdict: checkOf('resources', passed(found)) };
}

function questionOf(aggregate: Aggregate, fleet: Fleet, plans: Plans): Question | undefined {
  const object = aggregate.state.ref;
  const demand = demandOf(aggregate, fleet);
  const network = networkOf(aggregate);
  const planned = network && plans.get(network);
  if (planned) {
    const item = CheckRequest_Item.create({ networkSpecJson: JSON.stringify(network.spec) });
    return { object, demand, account: networkAccountOf(network), item, known: [planned.verdict] };
  }

  const machine = aggregate.type === 'machineSet' ? sampleOf(aggregate.state) : machineOf(aggregate);
  if (!machine) return undefined;
  const asked = { object, demand, account: accountOf(machine) };
  const blueprint = { ...blueprintOf(machine), machineSet: '' };
  if (machine.vm || machine.failed || machine.deletion)
    return { ...asked, item: { blueprint, skipped: [], launched: true }, known: [] };
  const awaited = awaitedBy(
    machine,
    fleet,
    (each) => plans.get(each)?.names ?? each.parts.map(({ plan }) => plan.name),
  );
  const skipped = awaited?.aspects ?? [];
  const known = skipped.map((aspect) =>
    checkOf(aspect, notChecked(`to be made by Network ${awaited?.network.ref.name}`)),
  );
  return { ...asked, item: { blueprint, skipped }, known };
}

/** One request for the account, in which objects with equal specs share an item. */
async function answer(questions: [Question, ...Question[]], fleet: Fleet, ask: Ask) {
  const [{ account }] = questions;
  const alike = [...groupBy(questions, ({ item }) => JSON.stringify(item)).values()];
  const items = alike.map(([{ item }]) => item);
  const instanceId = fleet
    .machines()
    .find(
      (each) =>
        each.vm?.seen &&
        !each.deletion &&
        !isGone(each.vm) &&
        accountKey(accountOf(each)) === accountKey(account),
    )?.vm?.instance.id;
  const result = await ask(account, (actuator, scope) => actuator.check({ scope, items, instanceId }));
  if (result.$case === 'error') {
    const skipped = Checklist.create({
      checks: [checkOf('settings', notChecked('the credentials do not work'))],
    });
    const lists = questions.map((each): [Question, Checklist] => [{ ...each, known: [] }, skipped]);
    return { account, checks: [checkOf('credentials', failedWith(result.value))], lists };
  }

  const credentials = checkOf('credentials', passed(account.credentials?.name ?? "the actuator's own"));
  const byQuestion = new Map(
    alike.flatMap((group, index) => group.map((each) => [each, result.value.lists[index]] as const)),
  );
  const lists = questions.map((each): [Question, Checklist] => [
    each,
    byQuestion.get(each) ?? Checklist.create(),
  ]);
  return { account, checks: [credentials, ...result.value.account], lists };
}
