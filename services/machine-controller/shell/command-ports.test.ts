import { expect, it } from 'vitest';
import { StoreHealth } from '../../../libs/eventlog/store-health.js';
import { Readiness } from '../../../libs/service/readiness.js';
import { commandPorts } from './command-ports.js';

it('names a majority only for a cluster, and the fault of the store where there is one', async () => {
  const hung = { store: { catchUp: () => new Promise(() => {}) } };
  const refusal = (info, store = new StoreHealth()) =>
    commandPorts(hung, { connection: { info }, store }, new Readiness(), 1)
      .upToDate()
      .catch(({ details }) => details);
  expect(await refusal({ cluster: 'drover' })).toContain('a majority');
  expect(await refusal({})).toBe('the controller is waiting for NATS, which does not answer');
  const store = new StoreHealth();
  store.refused('the log is full');
  expect(await refusal({}, store)).toMatch(/does not answer: the log is full$/);
});
