// The cost report, in the page's terms.
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { CostReport, NamedSpend, PlannedMove } from '../../../libs/views/cost.js';
import type { CostData, Move, Ref, Spend, UseData } from './contract.js';
import { proseOf } from './prose.js';

/** The report names an object as `<namespace>/<name>`. */
function refOf(kind: string, key: string): Ref {
  const [namespace = '', name = ''] = key.split('/');
  return { kind, namespace, name };
}

const spendOf = ({ name, machines, hourly }: NamedSpend): Spend => ({ name, machines, hourly: hourly ?? 0 });

function moveOf({ remove, add, pods, saving }: PlannedMove, fleet: Fleet): Move {
  const alike = groupBy(
    add,
    ({ instanceType, market, zone }) => `${instanceType} (${[market, zone].filter(Boolean).join(', ')})`,
  );
  return {
    remove: remove.map(({ node, machine, instanceType }) => ({
      machine: fleet.linkedTo(node).at(-1)?.ref ?? refOf('Machine', machine),
      instanceType,
    })),
    add: [...alike].map(([what, { length }]) => `${length} × ${what}`),
    pods,
    hourlySaving: saving.hourly,
  };
}

export function costData(report: CostReport, fleet: Fleet): CostData {
  const { currency, total, cluster, clusterUnknown } = report;
  const layout = cluster?.layout;
  const sentence = (text: string) => proseOf(text.replace(/\.?$/, '.'), '', fleet);
  const notes = [
    ...report.unpriced.map(
      ({ machines, instanceType, market, reason }) =>
        `The amounts leave out ${machines} × ${instanceType} (${market}): ${reason}`,
    ),
    ...(clusterUnknown ? [`Idle spend and moves are unknown: ${clusterUnknown}`] : []),
  ];
  return {
    currency,
    hourly: total.hourly ?? 0,
    machines: total.machines,
    unpriced: total.unpriced,
    by: {
      set: report.bySet.map((each) =>
        each.name
          ? { ...spendOf(each), link: refOf('MachineSet', each.name) }
          : { ...spendOf(each), name: 'In no set' },
      ),
      zone: report.byZone.map(spendOf),
      market: report.byMarket.map(spendOf),
      type: report.byType.map(spendOf),
    },
    cluster: cluster && { byNamespace: cluster.byNamespace, idleHourly: cluster.idle.hourly },
    layout: layout && {
      hourlySaving: layout.saving.hourly,
      enabled: layout.enabled,
      assumptions: layout.assumptions.map(sentence),
      staying: layout.staying.map(({ reason, nodes }) => ({ reason: sentence(reason), nodes })),
      moveCount: layout.moveCount,
      moves: layout.moves.map((move) => moveOf(move, fleet)),
    },
    notes: notes.map(sentence),
  };
}

export function usageData({ use = {} }: CostReport, fleet: Fleet): UseData {
  const entries = Object.entries(use).flatMap(([uid, { cpu, memory }]) => {
    const ref = fleet.withUid(uid)?.state.ref;
    return ref ? [[`${ref.namespace}/${ref.name}`, Number(Math.max(cpu, memory).toFixed(2))] as const] : [];
  });
  return Object.fromEntries(entries);
}
