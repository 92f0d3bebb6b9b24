import { expect, test } from 'vitest';
import { KubeError } from './api.js';
import { servesOwnMachines } from './machine-api.js';

const STORED = { resources: [{ name: 'machines', storageVersionHash: 'abc=' }] };
const DROVERS = { resources: [{ name: 'machines' }] };

/** A number is a refusal. */
const cluster = (registration, discovery) => ({
  async request(_method, path: string) {
    const answer = path.includes('apiservices') ? registration : discovery;
    if (typeof answer === 'number') throw new KubeError(answer, {});
    return answer;
  },
});

test.each([
  ['a CRD', { spec: {} }, STORED, true],
  ['a CRD, with no right to read its APIService', 403, STORED, true],
  ['no such group', 404, 404, false],
  ["Drover's aggregated API, while that is down", { spec: { service: {} } }, 503, false],
  ["Drover's aggregated API, with no right to read its APIService", 403, DROVERS, false],
])('a cluster with %s', async (_, registration, discovery, serves) => {
  expect(await servesOwnMachines(cluster(registration, discovery))).toBe(serves);
});

test('a failed read is no answer', async () => {
  await expect(servesOwnMachines(cluster(403, 503))).rejects.toThrow('503');
});
