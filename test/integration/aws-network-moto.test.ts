import { expect, onTestFinished, test } from 'vitest';
import { ResourceState } from '../../libs/gen/drover/v1/network_actuator.js';
import { startMoto } from '../support/moto.js';
import { endpointsAt, startActuator, unwrap } from './aws-actuator.fixture.js';
import { networkOn } from './aws-network.fixture.js';

const REGION = 'ap-southeast-3';

test('on moto, the whole graph goes up, takes repeated creates, and comes down', async () => {
  const [moto, actuator] = await Promise.all([startMoto(), startActuator({}, { rateScale: 100 })]);
  onTestFinished(() => moto.stop());
  actuator.world.region = REGION;
  actuator.world.platform = {
    serviceEndpoints: endpointsAt(moto.url),
    resourceTags: [{ key: 'costCenter', value: '420' }],
  };
  const net = networkOn(actuator);
  const planned = await net.plan({ zones: [`${REGION}a`, `${REGION}b`] });
  await net.build();

  // moto honours neither client tokens nor caller references, and lets balancers share a name.
  const firstOfEachKind = planned.filter((one) => one === planned.find(({ kind }) => kind === one.kind));
  for (const { key } of firstOfEachKind.filter(({ mayDuplicate }) => !mayDuplicate)) {
    expect((await net.create(key)).result.$case, key).toMatch(/created|unclear/);
    expect(await net.read(key), key).toMatchObject([{ id: net.ids[key] }]);
  }

  await net.tearDown();
  // moto keeps the tags of a zone that has been deleted.
  for (const { key } of firstOfEachKind.filter(({ kind }) => kind !== 'HostedZoneTags')) {
    const left = unwrap(await net.tryRead(key, [net.ids[key]]), 'seen').sightings;
    expect(
      left.filter(({ state }) => state !== ResourceState.GONE),
      key,
    ).toEqual([]);
  }
  expect(await actuator.cloud.requests()).toEqual([]);
});
