import { Random } from './random.js';

export type Features = ReturnType<typeof featuresOf>;

/** What a seed switches on. Runs with a few features each reach deeper, and end sooner, than runs with all. */
export function featuresOf(seed: number) {
  const random = new Random(~seed);
  const cluster = random.chance(0.7);
  const withCluster = (share: number) => random.chance(share) && cluster;
  const autoscaler = withCluster(0.2);
  const network = random.chance(0.08);
  const chosen = {
    cluster,
    autoscaler,
    network,
    workload: withCluster(0.4) || autoscaler,
    healthCheck: withCluster(0.35),
    controlPlane: withCluster(0.2),
    deniedVms: withCluster(0.3),
    spot: withCluster(0.25),
    rollouts: random.chance(0.25),
    protect: random.chance(0.2),
    adoption: random.chance(0.2),
    // The simulated person cannot clear away the stray NICs that would hold up a Network's teardown.
    restore: random.chance(0.1) && !network,
    damage: random.chance(0.1) && !network,
    clocks: random.chance(0.15),
    large: random.chance(0.02),
    expiry: random.chance(0.2),
    budgets: random.chance(0.35),
    headroom: random.chance(0.5) && autoscaler,
  };
  const remediator = withCluster(0.4) && !chosen.healthCheck;
  const prices = random.chance(0.15);
  const consolidation = (random.chance(0.5) || prices) && autoscaler;
  const [smallLaunches, largeTemplates] = [random.chance(0.4), seed % 3 === 0];
  return {
    ...chosen,
    smallLaunches,
    largeTemplates,
    remediator,
    consolidation,
    prices: prices || consolidation,
  };
}
