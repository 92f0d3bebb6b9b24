import { askAutoscaler } from '../../../libs/eventlog/cost-questions.js';
import { patternFault } from '../../../libs/resources/price-list.js';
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
  const fault = question.instanceTypes && patternFault(question.instanceTypes);
  if (fault) throw new UserError(`the instance types ${fault}`);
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
