import { expect, test } from 'vitest';
import { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { accountOf } from '../../../libs/model/machine/account.js';
import { catalogCommit, sold } from '../../../libs/model/queries/prices.fixture.js';
import { awsProviderSpec, machine, NAMESPACE, REGION } from '../../../test/support/manifests.js';
import { timelineData } from './advice-data.js';
import { costData } from './cost-data.js';
import { fleetData } from './fleet-data.js';
import { proseOf } from './prose.js';
import { Trend } from './trend.js';

const SPEC = machine('m', { providerSpec: awsProviderSpec({ instanceType: 'm6i.large' }) }).spec;
const refOf = (name) => ({ kind: 'Machine', namespace: NAMESPACE, name });

function log() {
  const fleet = new Fleet();
  const trend = new Trend(fleet);
  const commit = (seconds, object, kinds, storedAt = undefined) => {
    const events = kinds.map((kind) => ({ kind }));
    const stored = {
      sequence: fleet.position + 1,
      storedAt,
      commit: Commit.create({ object, time: seconds * 1000, events }),
    };
    trend.note(stored);
    fleet.apply(stored);
  };
  const on = (name) => ({ ...refOf(name), uid: name });
  const created = event('objectCreated', { specJson: JSON.stringify(SPEC) });
  return {
    fleet,
    trend,
    create: (seconds, name, storedAt?) => commit(seconds, on(name), [created], storedAt),
    launch(seconds, name) {
      const instance = {
        id: `i-${name}`,
        providerId: `aws:///${REGION}a/i-0${name}`,
        instanceType: 'm6i.large',
      };
      commit(seconds, on(name), [event('instanceLaunched', { region: REGION, instance })]);
    },
    remove: (seconds, name) => commit(seconds, on(name), [event('objectRemoved', {})]),
    price: (seconds, hourly) =>
      commit(seconds, ...catalogCommit(accountOf(fleet.machines()[0]), { 'm6i.large': sold(2, 8, hourly) })),
  };
}

test('the trend follows Machines, their VMs and their prices', () => {
  const { trend, create, launch, price, remove } = log();
  create(10, 'a');
  create(10.5, 'b');
  launch(20, 'a');
  price(30, 0.1);
  launch(40, 'b');
  price(50, 0.2);
  remove(60, 'a');
  remove(70, 'b');
  expect(trend.data(80_000).samples).toEqual([
    [10_500, 2, 0],
    [30_000, 2, 0.1],
    [40_000, 2, 0.2],
    [50_000, 2, 0.4],
    [60_000, 1, 0.2],
    [70_000, 0, 0],
  ]);
});

test('a commit from a clock that ran ahead does not hold the trend up', () => {
  const { trend, create } = log();
  create(1e9, 'a', 10_000);
  create(20, 'b');
  expect(trend.data(30_000)).toMatchObject({
    now: 30_000,
    samples: [
      [10_000, 1, 0],
      [20_000, 2, 0],
    ],
  });
});

test('a long history is thinned, and a level that lasted stays', () => {
  const { trend, create, remove } = log();
  create(0, 'stays');
  for (let second = 100_000; second < 106_000; second += 2) {
    create(second, `m${second}`);
    remove(second + 1, `m${second}`);
  }
  const { samples } = trend.data(0);
  expect(samples.length).toBeLessThan(3000);
  expect([samples[0], samples[1], samples.at(-1)]).toEqual([
    [0, 1, 0],
    [100_000_000, 2, 0],
    [105_999_000, 1, 0],
  ]);
});

test('a Machine in no set is listed, and an unknown price is not zero', () => {
  const { fleet, create, launch, price } = log();
  create(1, 'b');
  create(2, 'a');
  launch(3, 'a');
  const rows = () =>
    fleetData(fleet).sets.flatMap(({ name, machines }) =>
      machines.map((each) => [name, each.name, each.hourly, each.unpriced]),
    );
  expect(rows()).toEqual([
    ['', 'b', undefined, undefined],
    ['', 'a', undefined, true],
  ]);
  price(4, 0.1);
  expect(rows()[1]).toEqual(['', 'a', 0.1, undefined]);
});

test('only what names a live object becomes a link', () => {
  const { fleet, create } = log();
  for (const name of ['web-1', 'ready']) create(1, name);
  const prose = (text) => proseOf(text, NAMESPACE, fleet);
  expect(prose('Run `drover explain web-1` on web-1.')).toEqual([
    'Run ',
    { code: 'drover explain web-1' },
    ' on ',
    { link: refOf('web-1') },
    '.',
  ]);
  expect(prose('Machine ready is not ready')).toEqual([
    'Machine ',
    { link: refOf('ready') },
    ' is not ready',
  ]);
  for (const text of ['web-10, web-2 and xweb-1', 'pod shop/web-1', 'Node web-1', '<b>`</b>'])
    expect(prose(text)).toEqual([text]);
});

test('a timeline has the newest first, a run of like entries once, and a link to a cause that has gone', () => {
  const causeObject = { kind: 'MachineSet', namespace: NAMESPACE, name: 'web' };
  const history = [
    { time: 1, type: 'ObjectCreated', cause: 'scale (web)', causeObject },
    ...[2, 3, 4].map((time) => ({ time, type: 'DrainBlocked', summary: 'pod a' })),
    { time: 5, type: 'DrainBlocked', summary: 'pod b' },
  ].map((entry) => HistoryResponse.fromPartial(entry));
  expect(timelineData(history, NAMESPACE, new Fleet()).entries).toMatchObject([
    { time: 5, repeated: undefined },
    { time: 4, repeated: { times: 3, since: 2 } },
    { time: 1, cause: ['scale (', { link: causeObject }, ')'] },
  ]);
});

test('the cost view says what its figures leave out', () => {
  const unknown = { name: '', machines: 2, unpriced: 2, hourly: null };
  const report = {
    total: unknown,
    ...{ bySet: [unknown], byZone: [], byMarket: [], byType: [] },
    unpriced: [
      { machines: 2, instanceType: 'x1', market: 'spot', reason: 'the cloud lists no price for it' },
    ],
    clusterUnknown: 'no cluster is attached',
  };
  expect(costData(report, new Fleet())).toMatchObject({
    unpriced: 2,
    by: { set: [{ name: 'In no set' }] },
    notes: [
      ['The amounts leave out 2 × x1 (spot): the cloud lists no price for it.'],
      ['Idle spend and moves are unknown: no cluster is attached.'],
    ],
  });
});
