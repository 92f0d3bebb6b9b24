import { expect, test } from 'vitest';
import { awsDuplicates, awsNetwork } from '../support/aws-network.js';
import { startNetwork } from './aws-network.fixture.js';

test('up and down', async () => {
  const { net, cloud, calls } = await startNetwork();
  await net.build();
  expect(await awsDuplicates(cloud)).toEqual([]);
  await net.tearDown();
  expect(await awsNetwork(cloud)).toEqual([]);
  await calls();
});
