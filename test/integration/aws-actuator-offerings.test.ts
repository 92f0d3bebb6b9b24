import { expect, test, vi } from 'vitest';
import { OfferingPart } from '../../libs/gen/drover/v1/offerings.js';
import { startActuator } from './aws-actuator.fixture.js';

const LOOPBACK = 'http://127.0.0.1:9';

test.each([
  ['Infrastructure overrides another endpoint', 'us-east-2', [{ name: 'ec2', url: LOOPBACK }], {}],
  ['a variable overrides another endpoint', 'us-east-2', [], { AWS_ENDPOINT_URL_EC2: LOOPBACK }],
  ['the partition has no price service', 'us-gov-west-1', [], {}],
])('no request for prices is sent where %s', async (_, region, serviceEndpoints, variables) => {
  // In place of the network, so that nothing could leave even if a request were made.
  const handle = vi.fn(() => Promise.reject(new Error('a request was made')));
  const aws = await startActuator({}, { transport: { requestHandler: { handle }, close() {} } });
  for (const name of ['AWS_ENDPOINT_URL', 'AWS_ENDPOINT_URL_PRICING']) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  Object.assign(aws.world, { region, platform: { serviceEndpoints } });

  const { unread } = await aws.listOfferings([OfferingPart.ON_DEMAND]);
  expect(unread.map(({ error }) => error.code)).toEqual(['NoPriceService']);
  expect(handle).not.toHaveBeenCalled();
});

test('prices come through small, empty and shuffled pages, in the currency of the partition', async () => {
  const aws = await startActuator({ maxPageSize: 2, emptyPages: true, shufflePages: true });
  aws.world.region = 'cn-north-1';
  aws.world.platform.serviceEndpoints.push({ name: 'pricing', url: aws.url });
  const types = [
    { name: 'm6i.large', spot: 0.01 },
    { name: 'c6i.large', spot: null },
    { name: 'm6i.metal', spot: null },
  ];
  await aws.cloud.setPrices({ types, only: true });

  const { offerings, currency } = await aws.listOfferings([OfferingPart.ON_DEMAND, OfferingPart.SPOT]);
  expect([currency, offerings.onDemand]).toEqual([
    'CNY',
    { 'm6i.large': 0.672, 'c6i.large': 0.595, 'm6i.metal': 43.008 },
  ]);
  expect(offerings.spot['m6i.large'].byZone).toEqual({
    'cn-north-1a': 0.07,
    'cn-north-1b': 0.07,
    'cn-north-1c': 0.07,
  });
  const requests = await aws.cloud.requests();
  expect(new Set(requests.map(({ action, region }) => `${action} ${region}`))).toEqual(
    new Set(['GetProducts cn-northwest-1', 'DescribeSpotPriceHistory cn-north-1']),
  );
  expect(aws.events).toHaveLength(requests.length);
});
