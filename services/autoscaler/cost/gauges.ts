import { Gauge, type Registry } from 'prom-client';
import { currencyOf } from '../../../libs/model/queries/prices.js';
import { labelsOf } from '../../../libs/model/queries/spend.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import type { ClusterState } from '../state/cluster-state.js';
import { sharesOf, spendByNamespace } from './shares.js';

/** From the last decision's view, and worked out only for a scrape. */
export function registerCostGauges(registry: Registry, last: () => ClusterState | undefined): void {
  const sharesIn = oncePerObject((state: ClusterState) => sharesOf(state));
  new Gauge({
    name: 'drover_cost_idle_hourly',
    help: 'What an hour costs of the room that no pod requests',
    labelNames: ['instance_type', 'region', 'zone', 'market', 'currency'],
    registers: [registry],
    collect() {
      this.reset();
      const state = last();
      if (!state) return;
      const currency = currencyOf(state.fleet);
      for (const { bill, idle } of sharesIn(state)) this.inc({ ...labelsOf(bill), currency }, idle);
    },
  });
  new Gauge({
    name: 'drover_cost_namespace_hourly',
    help: "What an hour costs of the room that a namespace's pods request",
    labelNames: ['pod_namespace', 'currency'],
    registers: [registry],
    collect() {
      this.reset();
      const state = last();
      if (!state) return;
      const currency = currencyOf(state.fleet);
      for (const { name, hourly } of spendByNamespace(sharesIn(state)))
        this.set({ pod_namespace: name, currency }, hourly);
    },
  });
}
