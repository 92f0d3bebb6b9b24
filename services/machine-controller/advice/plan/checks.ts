// Asks the clouds, with reads alone, whether what the run's objects name is there.

import type { CheckRequest_Item, Scope } from '../../../../libs/gen/drover/v1/actuator.js';
import type { PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import { Check } from '../../../../libs/gen/drover/v1/check.js';
import { type Account, Purpose } from '../../../../libs/gen/drover/v1/cloud.js';
import { ApplyOutcome } from '../../../../libs/gen/drover/v1/controller.js';
import { type Fleet, machineOf } from '../../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../../libs/model/fleet/kinds.js';
import { accountKey, accountOf } from '../../../../libs/model/machine/account.js';
import { type Network, networkAccountOf } from '../../../../libs/model/network/state.js';
import { networkOf } from '../../../../libs/model/queries/networks.js';
import type { Aspect } from '../../../../libs/providers/cloud.js';
import { groupBy } from '../../../../libs/util/collections.js';
import { blueprintOf } from '../../shell/blueprint.js';
import type { Actuator, Cloud, NoAnswer } from '../../shell/cloud.js';
import { awaitedBy, sampleOf } from './launches.js';

type Ask = <Result>(
  account: Account,
  rpc: (actuator: Actuator, scope: Scope) => Promise<{ result?: Result }>,
) => Promise<Result | NoAnswer>;

/** What is to be asked for one object. */
interface Question {
  account: Account;
  /** Absent where only the credentials matter. */
  item?: CheckRequest_Item;
  /** Known without asking, or from a Network's plan. */
  known: Check[];
}

const check = (aspect: Aspect, rest: Partial<Check>) => Check.create({ aspect, ...rest });

/** One list for each response. */
export async function checkAll(responses: PlanResponse[], run: Fleet, cloud: Cloud): Promise<Check[][]> {
  const infrastructure = run.infrastructure();
  const infrastructureJson = infrastructure ? JSON.stringify(infrastructure) : '';
  // With observeOnly, the actuator itself refuses any call that would write.
  const ask: Ask = (account, rpc) =>
    cloud.call(account, Purpose.PLAN, (actuator, scope) =>
      rpc(actuator, { ...scope, infrastructureJson, observeOnly: true }),
    );

  const objects = responses.map(({ object, outcome }) =>
    object && outcome !== ApplyOutcome.REFUSED ? run.get(object) : undefined,
  );
  const networks = objects.flatMap((each) => networkOf(each) ?? []).filter(({ deletion }) => !deletion);
  const plans = new Map(
    await Promise.all(networks.map(async (each) => [each, await planOf(each, ask)] as const)),
  );
  const questions = objects.map((each) => questionOf(each, run, plans));

  const byAccount = groupBy(
    questions.flatMap((each) => each ?? []),
    ({ account }) => accountKey(account),
  );
  const answers = new Map(
    (await Promise.all([...byAccount.values()].map((group) => answer(group, ask)))).flat(),
  );
  return questions.map((question) => (question && answers.get(question)) ?? []);
}

async function planOf(network: Network, ask: Ask): Promise<{ names: string[]; verdict: Check }> {
  const result = await ask(networkAccountOf(network), (actuator, scope) =>
    actuator.planNetwork({ scope, network: network.ref, specJson: JSON.stringify(network.spec) }),
  );
  if (result.$case === 'error') return { names: [], verdict: check('resources', { error: result.value }) };
  const { resources } = result.value;
  const added = resources.filter(({ key }) => !network.parts.some(({ plan }) => plan.key === key));
  const found = `${resources.length}, of which ${added.length} would be new`;
  return { names: resources.map(({ name }) => name), verdict: check('resources', { found }) };
}

function questionOf(
  aggregate: Aggregate | undefined,
  run: Fleet,
  plans: Map<Network, { names: string[]; verdict: Check }>,
): Question | undefined {
  const network = networkOf(aggregate);
  const planned = network && plans.get(network);
  if (planned) return { account: networkAccountOf(network), known: [planned.verdict] };

  const machine = aggregate?.type === 'machineSet' ? sampleOf(aggregate.state) : machineOf(aggregate);
  if (!machine) return undefined;
  const account = accountOf(machine);
  if (machine.vm || machine.failed || machine.deletion) return { account, known: [] };
  const awaited = awaitedBy(
    machine,
    run,
    (each) => plans.get(each)?.names ?? each.parts.map(({ plan }) => plan.name),
  );
  const skipped = awaited?.aspects ?? [];
  const known = skipped.map((aspect) =>
    check(aspect, { found: `to be made by Network ${awaited?.network.ref.name}` }),
  );
  return { account, item: { blueprint: { ...blueprintOf(machine), machineSet: '' }, skipped }, known };
}

/** One request for the account, in which objects with equal specs share an item. */
async function answer(questions: [Question, ...Question[]], ask: Ask): Promise<[Question, Check[]][]> {
  const [{ account }] = questions;
  const alike = [
    ...groupBy(
      questions.filter(({ item }) => item),
      ({ item }) => JSON.stringify(item),
    ).values(),
  ];
  const items = alike.flatMap(([{ item }]) => item ?? []);
  const result = await ask(account, (actuator, scope) => actuator.check({ scope, items }));
  if (result.$case === 'error')
    return questions.map((each) => [each, [check('credentials', { error: result.value })]]);

  const credentials = check('credentials', { found: account.credentials?.name ?? "the actuator's own" });
  const lists = new Map(
    alike.flatMap((group, index) => group.map((each) => [each, result.value.lists[index]] as const)),
  );
  return questions.map((each) => [each, [credentials, ...(lists.get(each)?.checks ?? []), ...each.known]]);
}
