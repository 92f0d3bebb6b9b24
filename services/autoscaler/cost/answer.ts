import type { ClusterAnswer, CostQuestion } from '../../../libs/views/cost.js';
import { optionsOf, withDefaults } from '../options.js';
import { clusterStateOf } from '../state/cluster-state.js';
import type { ClusterSnapshot, World } from '../world.js';
import { clusterCostOf, useOf } from './shares.js';

export async function answerOf(
  question: CostQuestion,
  world: World,
  cluster: ClusterSnapshot,
): Promise<ClusterAnswer> {
  const state = clusterStateOf(world, cluster, optionsOf(world.fleet) ?? withDefaults({}));
  return { cluster: clusterCostOf(state), use: question.withUse ? useOf(state) : undefined };
}
