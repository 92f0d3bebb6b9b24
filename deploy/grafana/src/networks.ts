import { stackedGraph, table } from './panels.js';

const phases = stackedGraph(
  { title: 'Networks by phase', description: 'Every Network is in one phase.' },
  { '{{phase}}': 'sum by (phase) (max by (namespace, name, phase) (drover_network_phase))' },
);

const failed = table(
  { title: 'Failed network resources', description: 'Those with no working replacement yet.' },
  'failed',
  'max by (name, resource, code, message) (drover_network_resource_failed)',
);

const blocked = table(
  { title: 'Network resources held back', description: 'Their last call failed, and will be tried again.' },
  'held back',
  'max by (name, resource, code) (drover_network_resource_blocked)',
);

/** A row of the fleet's dashboard. */
export const networks = [phases, failed, blocked];
