/** The kinds that the series of blocked and overdue steps leave out. A Network has series of its own. */
export const NO_CLOUD_STEPS = {
  MachineHealthCheck: null,
  MachineDisruptionBudget: null,
  Headroom: null,
  PriceList: null,
  MachineAutoscaler: null,
  ClusterAutoscaler: null,
  Infrastructure: null,
  Network: null,
  Removals: null,
  Catalog: null,
  Cluster: null,
  Autoscaler: null,
  Oversight: null,
  Log: null,
};
