import { StoredHealthCheck } from '../../gen/health-check/stored.js';
import { resourceKind } from '../common/kind.js';
import { createHealthCheck, evolveHealthCheck } from './state.js';

export const healthCheckKind = resourceKind({
  type: 'healthCheck',
  create: createHealthCheck,
  evolve: evolveHealthCheck,
  stored: StoredHealthCheck,
  references: { streaks: Object.keys, suspects: Object.keys },
  times: { lastAt: 'timer', beganAt: 'date', backoffSince: 'date', restrictionSince: 'date' },
});
