import { describe, expect, test } from 'vitest';
import { event } from '../../libs/model/common/events.js';
import { accountOf } from '../../libs/model/machine/account.js';
import { catalogCommit, sold } from '../../libs/model/queries/prices.fixture.js';
import {
  accountOfSet,
  currencyOf,
  notOffered,
  offeringsFor,
  priceBookOf,
  priceOf,
  purchaseOf,
} from '../../libs/model/queries/prices.js';
import { validateObject } from '../../libs/resources/validate.js';
import { fleetCost } from '../../libs/views/cost.js';
import { instance, Story } from '../../services/machine-controller/shell/story.fixture.js';
import { awsProviderSpec, azureProviderSpec, machine, machineSet, priceList } from '../support/manifests.js';

const TYPES = {
  'm6i.large': sold(2, 8, 0.096, { spot: 0.03 }),
  'c6i.large': sold(2, 4, 0.085, { zones: ['us-east-2b'] }),
  'x9.large': sold(2, 32),
};

/** A Machine with a running VM, in an account that has TYPES. */
function running({ spec = {}, vm = {}, labels = {}, currency = 'USD' } = {}) {
  const story = new Story();
  const manifest = machine('a', { providerSpec: awsProviderSpec({ instanceType: 'm6i.large', ...spec }) });
  Object.assign(manifest.metadata.labels, labels);
  const ref = story.apply(manifest);
  story.commit(ref, [
    event('instanceLaunched', { region: 'us-east-2', instance: instance('i-1', 'RUNNING', vm) }),
  ]);
  const account = accountOf(story.machine(ref));
  story.commit(...catalogCommit(account, TYPES, currency));
  return {
    story,
    account,
    ref,
    price: () => priceOf(story.fleet, story.machine(ref)),
    report: () => fleetCost(story.fleet, story.now),
  };
}

const listed = (hourly, rest = {}) => ({ provider: 'aws', instanceType: 'm6i.large', hourly, ...rest });

describe("a Machine's price", () => {
  test("is that of its VM's type and market, whatever the providerSpec says now", () => {
    expect(running().price()).toEqual({ hourly: 0.096, steadyHourly: 0.096, readAt: 1_000_000 });
    expect(running({ vm: { instanceType: 'c6i.large' } }).price().hourly).toBe(0.085);
    expect(running({ vm: { interruptible: true } }).price().hourly).toBe(0.03);
  });

  test.each([
    ['a type without a price', { vm: { instanceType: 'x9.large' } }, 'lists no price'],
    ['a type named like a property', { vm: { instanceType: 'constructor' } }, 'lists no price'],
    [
      'spot without a spot price',
      { vm: { instanceType: 'c6i.large', interruptible: true } },
      'lists no price',
    ],
    ['the label for Windows', { labels: { 'machine.openshift.io/os-id': 'Windows' } }, 'system windows'],
    ['an image with a licence', { vm: { billing: { os: 'suse linux' } } }, 'system suse linux'],
    ['a dedicated VPC', { vm: { billing: { tenancy: 'dedicated' } } }, 'tenancy dedicated'],
    [
      'dedicated tenancy',
      { spec: { placement: { region: 'us-east-2', tenancy: 'dedicated' } } },
      'tenancy dedicated',
    ],
  ])('is unknown, and not zero, for %s', (_, given, reason) => {
    const { price, report } = running(given);
    expect(price()).toBeUndefined();
    expect(report().total).toEqual({ machines: 1, unpriced: 1, hourly: null, monthly: null });
    expect(report().unpriced[0].reason).toContain(reason);
  });

  test('is not charged while its VM is stopped', () => {
    const { story, ref, report } = running();
    expect(report().total).toEqual({ machines: 1, unpriced: 0, hourly: 0.096, monthly: 70.08 });
    story.commit(ref, [event('instanceObserved', { instance: instance('i-1', 'STOPPED') })]);
    expect(report().total.machines).toBe(0);
  });

  test('survives a snapshot', () => {
    const { story, ref, price } = running();
    expect(priceOf(story.fleet.copy(story.now), story.machine(ref))).toEqual(price());
  });
});

describe('a PriceList', () => {
  test('wins over the cloud, and its most exact entry wins whichever list has it', () => {
    const { story, price } = running();
    story.apply(priceList('a', { prices: [listed('0.5'), listed(9, { region: 'eu-west-1' })] }));
    expect(price()).toMatchObject({ hourly: 0.5, listedBy: 'a' });
    story.apply(
      priceList('b', { prices: [listed('0.4', { region: 'US-East-2' }), listed(8, { market: 'spot' })] }),
    );
    expect(price()).toMatchObject({ hourly: 0.4, listedBy: 'b' });
    story.apply(
      priceList('c', { prices: [listed('0.3', { zone: 'us-east-2a' }), listed(7, { provider: 'azure' })] }),
    );
    expect(price().hourly).toBe(0.3);
  });

  test('takes the largest discount that matches, and leaves spot alone unless it says so', () => {
    const discounts = [
      { provider: 'aws', percent: 10 },
      { provider: 'aws', instanceTypes: 'c6i.*, M6I.*', percent: '25' },
      { provider: 'aws', instanceTypes: 'r6i.*', percent: 90 },
    ];
    const [onDemand, spot] = [running(), running({ vm: { interruptible: true } })];
    for (const { story } of [onDemand, spot]) story.apply(priceList('deal', { discounts }));
    expect(onDemand.price()).toMatchObject({ hourly: 0.072, discount: { list: 'deal', percent: 25 } });
    expect(spot.price().hourly).toBe(0.03);
  });

  test('prices Windows only by an entry for Windows', () => {
    const { story, price } = running({ vm: { billing: { os: 'windows' } } });
    story.apply(priceList('a', { prices: [listed(1)] }));
    expect(price()).toBeUndefined();
    story.apply(priceList('a', { prices: [listed(1), listed(2, { os: 'windows' })] }));
    expect(price().hourly).toBe(2);
  });

  test('never mixes currencies', () => {
    const { story, price, report } = running({ currency: 'CNY' });
    expect([currencyOf(story.fleet), price().hourly]).toEqual(['CNY', 0.096]);
    story.apply(priceList('a', { currency: 'EUR', prices: [listed(1, { instanceType: 'c6i.large' })] }));
    story.apply(priceList('b', { currency: 'CHF', prices: [listed(2)] }));
    expect([currencyOf(story.fleet), price()]).toEqual(['EUR', undefined]);
    expect(report().unpriced[0].reason).toBe("the cloud's price is in CNY, and Drover counts in EUR");
  });

  test('serves a cloud that tells no prices, in any case of the size and by the zone as the providerSpec has it', () => {
    const story = new Story();
    const ref = story.apply(
      machine('a', { providerSpec: azureProviderSpec({ vmSize: 'Standard_D4s_V3', zone: '2' }) }),
    );
    const entry = { provider: 'azure', instanceType: 'standard_d4s_v3' };
    story.apply(
      priceList('a', {
        prices: [
          { ...entry, zone: 1, hourly: 1 },
          { ...entry, zone: 2, hourly: 2 },
        ],
      }),
    );
    expect(priceOf(story.fleet, story.machine(ref)).hourly).toBe(2);
  });

  test.each([
    [{ prices: [listed(0)] }, 'prices.0.hourly'],
    [{ prices: [listed('$0.09')] }, 'prices.0.hourly'],
    [{ prices: [listed('0,096')] }, 'prices.0.hourly'],
    [{ prices: [listed(-1)] }, 'prices.0.hourly'],
    [{ prices: [listed(1), listed(2, { market: 'on-demand' })] }, 'prices.1.hourly'],
    [{ prices: [listed(1, { instanceType: 'm6i.*' })] }, 'prices.0.instanceType'],
    [{ prices: [listed(1, { provider: 'gcp' })] }, 'prices.0.provider'],
    [{ discounts: [{ provider: 'aws', percent: 100 }] }, 'discounts.0.percent'],
    [
      { discounts: [{ provider: 'aws', percent: 5, instanceTypes: 'm6i.*|c6i.*' }] },
      'discounts.0.instanceTypes',
    ],
    [{ currency: '$' }, 'currency'],
  ])('is refused with %j', (spec, path) => {
    const { errors } = validateObject(priceList('a', spec), { strict: true });
    expect(errors.map((error) => error.path.join('.'))).toEqual([`spec.${path}`]);
  });
});

describe('offerings', () => {
  test('are one object until a price changes', () => {
    const { story, account } = running();
    const first = priceBookOf(story.fleet, account).offerings();
    story.apply(machine('b'));
    expect(priceBookOf(story.fleet, account).offerings()).toBe(first);
    story.apply(priceList('a', { prices: [listed(1)] }));
    expect(priceBookOf(story.fleet, account).offerings()).toContainEqual(
      expect.objectContaining({ hourly: 1 }),
    );
  });

  test("of a set are those of its zone and market, at the set's tariff", () => {
    const { story } = running();
    const offered = (providerSpec) => {
      const set = story.fleet.machineSet(story.apply(machineSet('web', { providerSpec })));
      story.commit(...catalogCommit(accountOfSet(set), TYPES));
      return offeringsFor(story.fleet, set).map(({ instanceType, hourly }) => `${instanceType} ${hourly}`);
    };
    const placement = { region: 'us-east-2', availabilityZone: 'us-east-2a' };
    expect(offered(awsProviderSpec({ placement }))).toEqual(['m6i.large 0.096', 'x9.large undefined']);
    expect(offered(awsProviderSpec({ placement, spotMarketOptions: {} }))[0]).toBe('m6i.large 0.03');
    expect(offered(awsProviderSpec({ placement: { ...placement, tenancy: 'dedicated' } }))[0]).toBe(
      'm6i.large undefined',
    );
  });

  test('tell of a size that a zone lacks, but not of a zone or a size that they do not know', () => {
    const { story, account, ref } = running();
    const fault = (instanceType, zone) =>
      notOffered(story.fleet, account, {
        ...purchaseOf(story.fleet, story.machine(ref)),
        instanceType,
        zone,
      });
    expect(fault('c6i.large', 'us-east-2a')).toBe(
      'c6i.large is not offered to this account in us-east-2a, only in us-east-2b',
    );
    expect([
      fault('c6i.large', 'us-east-2b'),
      fault('c6i.large', 'us-east-2z'),
      fault('new.large', 'us-east-2a'),
    ]).toEqual([undefined, undefined, undefined]);
  });
});
