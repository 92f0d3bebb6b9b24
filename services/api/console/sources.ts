// Where each of the console's answers comes from. Nothing here can write.
import type { Client } from 'nice-grpc';
import type { AdviceDefinition, CostRequest } from '../../../libs/gen/drover/v1/advice.js';
import type { ControllerDefinition, HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Past } from '../../../libs/runtime/past.js';
import type { CostReport } from '../../../libs/views/cost.js';
import { explanationData, statusData, timelineData } from './advice-data.js';
import type { FleetData, Ref } from './contract.js';
import { costData, usageData } from './cost-data.js';
import { fleetData } from './fleet-data.js';
import { sharedAnswer, sharedAnswers } from './shared-answer.js';
import type { Trend } from './trend.js';

interface Ports {
  fleet: Fleet;
  trend: Trend;
  past: Past;
  /** Throws unless the fleet is up to date. */
  catchUp(): Promise<void>;
  advice: Pick<Client<AdviceDefinition>, 'status' | 'explain' | 'cost'>;
  controller: Pick<Client<ControllerDefinition>, 'history'>;
}

export type Sources = ReturnType<typeof consoleSources>;

export function consoleSources({ fleet, trend, past, catchUp, advice, controller }: Ports) {
  let latest: { position: number; data: FleetData } | undefined;
  const report = async (question: Partial<CostRequest>): Promise<CostReport> =>
    JSON.parse((await advice.cost(question)).reportJson);
  return {
    fleet: sharedAnswer(0, async () => {
      await catchUp();
      if (latest?.position !== fleet.position) latest = { position: fleet.position, data: fleetData(fleet) };
      return latest.data;
    }),
    fleetAt: async (time: number, signal: AbortSignal) => fleetData(await past.at(time, signal)),
    async trend() {
      await catchUp();
      return trend.data(Date.now());
    },
    status: sharedAnswer(1000, async () => statusData(await advice.status({}), fleet)),
    cost: sharedAnswer(4000, async () => costData(await report({ withLayout: true }), fleet)),
    use: sharedAnswer(2000, async () => usageData(await report({ withUse: true }), fleet)),
    explain: async (object: Ref) =>
      explanationData(await advice.explain({ object }), object.namespace, fleet),
    timeline: sharedAnswers(async (object: Ref) => {
      const history: HistoryResponse[] = [];
      for await (const entry of controller.history({ object, withCalls: true })) history.push(entry);
      return timelineData(history, object.namespace, fleet);
    }),
  };
}
