import { askAutoscaler } from '../../../libs/eventlog/cost-questions.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { accountsInUse, catalogOf } from '../../../libs/model/queries/prices.js';
import { faultsAmong, matchesType, patternsIn } from '../../../libs/resources/instance-types.js';
import { messageOf, UserError } from '../../../libs/util/errors.js';
import {
  type ClusterAnswer,
  type CostQuestion,
  type CostReport,
  fleetCost,
} from '../../../libs/views/cost.js';
import type { CommandPorts } from '../shell/command-ports.js';

/** The fleet's part is there whatever becomes of the autoscaler's. */
export async function costReport(question: CostQuestion, ports: CommandPorts): Promise<CostReport> {
  if (question.instanceTypes) checkPatterns(question.instanceTypes, ports.fleet);
  const answer = await askForCluster(question, ports);
  const { fleet, now, policy } = ports.store.world();
  const report = fleetCost(fleet, now, Boolean(policy.priceRefresh));
  const isUnknown = report.total.hourly === null && answer.cluster !== undefined;
  return {
    ...report,
    ...answer,
    ...(isUnknown && { cluster: undefined, clusterUnknown: 'no Machine has a price' }),
  };
}

async function askForCluster(question: CostQuestion, { fleet, bus }: CommandPorts): Promise<ClusterAnswer> {
  if (!fleet.cluster().attached) return { clusterUnknown: 'no cluster is attached' };
  return askAutoscaler<ClusterAnswer>(bus, question).catch((error: unknown) => ({
    clusterUnknown: `no autoscaler answers (${messageOf(error)})`,
  }));
}

/** A slip in a pattern would otherwise read as a smaller saving. */
function checkPatterns(text: string, fleet: Fleet): void {
  const [fault] = faultsAmong(patternsIn(text));
  if (fault) throw new UserError(`the instance types ${fault}`);
  const names = accountsInUse(fleet).flatMap((account) =>
    Object.keys(catalogOf(fleet, account)?.offerings.shapes ?? {}),
  );
  const idle = patternsIn(text).find((pattern) => !names.some((name) => matchesType(pattern, name)));
  if (idle && names.length > 0) throw new UserError(`no instance type matches ${idle}`);
}
