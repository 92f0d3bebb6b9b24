import { EC2Client } from '@aws-sdk/client-ec2';
import { expect, test } from 'vitest';
import { instanceOf } from '../instances/instance.js';
import { priceServiceOf } from '../sdk/price-service.js';
import { spotPricesIn } from './list.js';
import { onDemandPricesIn } from './on-demand.js';

const product = (instanceType, pricePerUnit, unit = 'Hrs') =>
  JSON.stringify({
    product: { attributes: { instanceType } },
    terms: { OnDemand: { anyKey: { priceDimensions: { other: { unit, pricePerUnit } } } } },
  });

test('a zero price, a missing type, another unit and broken JSON give no price', () => {
  const products = [
    product('m6i.large', { USD: '0.0960000000' }),
    product('m6i.large', { USD: '0.0000000000' }),
    product('free.large', { USD: '0.0000000000' }),
    product(undefined, { USD: '1' }),
    product('upfront.large', { USD: '500' }, 'Quantity'),
    product('yuan.large', { CNY: '3' }),
    '{"product":',
  ];
  expect(onDemandPricesIn(products, 'USD')).toEqual({ currency: 'USD', onDemand: { 'm6i.large': 0.096 } });
});

test('the prices tell their own currency', () => {
  expect(onDemandPricesIn([product('a', { EUR: '2' })])).toEqual({ currency: 'EUR', onDemand: { a: 2 } });
});

test("each zone's newest Linux price counts", () => {
  const row = (AvailabilityZone, SpotPrice, at, ProductDescription = 'Linux/UNIX') => ({
    InstanceType: 'm6i.large',
    ...{ AvailabilityZone, SpotPrice, ProductDescription, Timestamp: new Date(at) },
  });
  const history = [
    row('a', '0.04', 2),
    row('a', '0.03', 1),
    row('a', '0.2', 3, 'Windows'),
    row('b', '0.05', 1),
    row('c', '0', 1),
  ];
  expect(spotPricesIn(history)['m6i.large'].byZone).toEqual({ a: 0.04, b: 0.05 });
});

test.each([
  ['us-east-2', { region: 'us-east-1', currency: 'USD' }],
  ['eu-north-9', { region: 'eu-central-1', currency: 'USD' }],
  ['ap-east-1', { region: 'ap-south-1', currency: 'USD' }],
  ['cn-north-1', { region: 'cn-northwest-1', currency: 'CNY' }],
  ['eusc-de-east-1', { region: 'eusc-de-east-1' }],
  ['us-gov-west-1', { currency: 'USD' }],
  ['us-iso-east-1', { currency: 'USD' }],
  ['eu-isoe-west-1', { currency: 'USD' }],
])('the price service of %s', (region, service) => {
  expect(priceServiceOf(new EC2Client({ region, endpoint: 'http://127.0.0.1:9' }), region)).toEqual(service);
});

test.each([
  [{ PlatformDetails: 'Linux/UNIX', Placement: { Tenancy: 'default' } }, undefined],
  [{ PlatformDetails: 'Red Hat BYOL Linux' }, undefined],
  [{ PlatformDetails: 'Red Hat Enterprise Linux' }, { os: 'red hat enterprise linux' }],
  [{ Platform: 'windows' }, { os: 'windows' }],
  [{ Placement: { Tenancy: 'dedicated' } }, { tenancy: 'dedicated' }],
])('an instance with %j is billed as %j', (found, billing) => {
  expect(instanceOf(found).billing).toEqual(billing);
});
