import { api } from './api.js';
import { autoscaler } from './autoscaler.js';
import { cloudCalls } from './cloud-calls.js';
import { cost } from './cost.js';
import { fleet } from './fleet.js';

/** By file name in ../dashboards, which `npm run dashboards` writes. */
export const DASHBOARDS = {
  'api.json': api,
  'autoscaler.json': autoscaler,
  'cloud-calls.json': cloudCalls,
  'cost.json': cost,
  'fleet.json': fleet,
};
