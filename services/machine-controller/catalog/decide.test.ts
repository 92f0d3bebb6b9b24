import { expect, test } from 'vitest';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { ListedOfferings, OfferingPart } from '../../../libs/gen/drover/v1/offerings.js';
import { catalogRef, emptyCatalog, OFFERING_PARTS } from '../../../libs/model/catalog/state.js';
import { offeringsFrom, sold } from '../../../libs/model/queries/prices.fixture.js';
import { catalogOf, priceBookOf } from '../../../libs/model/queries/prices.js';
import { cloudError, policy, Story } from '../shell/story.fixture.js';
import { onListed, partsDue, retryDelay } from './decide.js';

const ACCOUNT = { provider: 'aws', region: 'us-east-2', credentials: undefined };
const HOUR = 3_600_000;
const TYPES = { small: sold(2, 8, 0.1, { spot: 0.04 }), big: sold(4, 16, 0.2, { spot: 0.08 }) };

class Shop extends Story {
  get catalog() {
    return catalogOf(this.fleet, ACCOUNT) ?? emptyCatalog(catalogRef(ACCOUNT));
  }

  /** Gives the events of each commit. */
  list(types, rest = {}) {
    const whole = { offerings: offeringsFrom(ACCOUNT, types), read: [...OFFERING_PARTS], currency: 'USD' };
    const sent = ListedOfferings.encode(ListedOfferings.create({ ...whole, ...rest })).finish();
    const commits = onListed(this.catalog, ListedOfferings.decode(sent), ACCOUNT);
    for (const events of commits) this.commit(catalogRef(ACCOUNT), events);
    return commits;
  }

  offering(name, market = 'on-demand') {
    return priceBookOf(this.fleet, ACCOUNT)
      .offerings()
      .find((each) => each.instanceType === name && each.market === market);
  }
}

const cases = (commits) => commits.flat().map(({ value }) => value.kind.$case);

function stocked() {
  const shop = new Shop();
  shop.list(TYPES);
  return shop;
}

test('a refresh commits only what has changed, and is next due a period later', () => {
  const shop = stocked();
  expect(partsDue(shop.catalog, shop.now + HOUR - 1, HOUR)).toEqual([]);
  shop.now += HOUR;
  expect(partsDue(shop.catalog, shop.now, HOUR)).toEqual(OFFERING_PARTS);
  expect(cases(shop.list(TYPES))).toEqual(['offeringsRead']);
  expect(partsDue(shop.catalog, shop.now, HOUR)).toEqual([]);

  const [[change]] = shop.list({ ...TYPES, big: { ...TYPES.big, hourly: 0.3 } });
  expect(change.value.kind.value.changed).toEqual({
    shapes: {},
    zones: {},
    onDemand: { big: 0.3 },
    spot: {},
  });
});

test('a part that fails keeps its prices and their age, is recorded once, and alone stays due', () => {
  const shop = stocked();
  const readAt = shop.now;
  shop.now += HOUR;
  const failure = {
    read: OFFERING_PARTS.filter((part) => part !== OfferingPart.ON_DEMAND),
    unread: [{ part: OfferingPart.ON_DEMAND, error: cloudError('TRANSIENT') }],
  };
  shop.list({ small: sold(2, 8, undefined, { spot: 0.01 }), big: sold(4, 16) }, failure);
  expect([shop.offering('small').hourly, shop.offering('small', 'spot').hourly]).toEqual([0.1, 0.01]);
  expect(shop.catalog.reads[OfferingPart.ON_DEMAND]).toMatchObject({ readAt, error: { code: 'Code' } });
  expect(partsDue(shop.catalog, shop.now, HOUR)).toEqual([OfferingPart.ON_DEMAND]);
  expect(shop.list({}, { ...failure, read: [] })).toEqual([]);
});

test('an empty list takes nothing away, and counts as a failure', () => {
  const shop = stocked();
  const { offerings } = shop.catalog;
  expect(cases(shop.list({}))).toEqual(Array(4).fill('offeringsUnread'));
  expect(shop.catalog.offerings).toEqual(offerings);
});

test('a price that a list skips stays, and a type that the cloud has retired goes', () => {
  const shop = stocked();
  shop.list({ ...TYPES, big: sold(4, 16) });
  expect(shop.offering('big').hourly).toBe(0.2);
  shop.list({ small: TYPES.small });
  expect(JSON.stringify(shop.catalog)).not.toContain('big');
});

test('prices in an earlier currency do not outlive it', () => {
  const shop = stocked();
  shop.list({ ...TYPES, big: sold(4, 16) }, { currency: 'EUR' });
  expect([shop.offering('small').hourly, shop.offering('big').hourly]).toEqual([0.1, undefined]);
});

test('a steady price ignores small swings, and follows a large step and a slow drift', () => {
  const shop = stocked();
  const steadyAt = (spot) => {
    shop.list({ ...TYPES, small: { ...TYPES.small, spot } });
    expect(shop.offering('small', 'spot').hourly).toBe(spot);
    return shop.offering('small', 'spot').steadyHourly;
  };
  expect([0.042, 0.038, 0.04, 0.044, 0.046, 0.02].map(steadyAt)).toEqual([
    0.04, 0.04, 0.04, 0.04, 0.046, 0.02,
  ]);
});

test('1,400 types in six zones go in commits far below 1 MiB', () => {
  const zones = [...'abcdef'].map((letter) => `ap-southeast-2${letter}`);
  const names = Array.from({ length: 1400 }, (_, index) => `m7i-flex-${index}.48xlarge`);
  const offerings = offeringsFrom(
    ACCOUNT,
    Object.fromEntries(names.map((name) => [name, sold(192, 768, 9, { zones })])),
  );
  for (const name of names)
    offerings.spot[name] = { byZone: Object.fromEntries(zones.map((zone) => [zone, 3])) };
  const shop = new Shop();
  const sizes = shop
    .list({}, { offerings })
    .map(
      (events) =>
        Commit.encode(Commit.fromPartial({ events: events.map((kind) => ({ kind })) })).finish().length,
    );
  expect(Math.max(...sizes)).toBeLessThan(2 ** 18);
  expect(priceBookOf(shop.fleet, ACCOUNT).offerings()).toHaveLength(1400 * 6 * 2);
});

test('a read is soon tried again for a secret that is not there yet, and seldom for a withheld right', () => {
  const delay = (error, failures = 0) => retryDelay(error, failures, { ...policy, priceRefresh: 6 * HOUR });
  const noSecret = cloudError('AUTH', 'CredentialsUnavailable');
  expect([delay(noSecret), delay(noSecret, 1), delay(noSecret, 20)]).toEqual([4000, 8000, HOUR / 4]);
  const withheld = cloudError('AUTH', 'AccessDenied', { diagnosis: { cause: 'ERROR_CAUSE_NOT_PERMITTED' } });
  expect([delay(withheld), delay(cloudError('INVALID', 'NoPriceService'))]).toEqual([HOUR / 4, HOUR / 4]);
});
