import { expect, it } from 'vitest';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { CLOCK, oversightEvent } from '../../../libs/model/oversight/state.js';
import { machine, NAMESPACE } from '../../../test/support/manifests.js';
import { rowKey } from '../collection.js';
import { Projection } from './projection.js';

it('serves the times of a corrected clock as a new version of the object', () => {
  const projection = new Projection(0);
  const ref = { kind: 'Machine', namespace: NAMESPACE, name: 'm', uid: 'm' };
  const apply = (sequence, object, time, kind) =>
    projection.apply({
      sequence,
      commit: Commit.create({ object, time: Date.parse(time), events: [{ kind }] }),
    });
  apply(
    1,
    ref,
    '2026-01-01T14:00:00Z',
    event('objectCreated', { specJson: JSON.stringify(machine('m').spec) }),
  );
  projection.settle();
  apply(2, CLOCK, '2026-01-01T12:00:00Z', oversightEvent({ $case: 'clockCorrected', value: {} }));
  projection.settle();
  expect(projection.collection('Machine').get(rowKey(ref))).toMatchObject({
    sequence: 2,
    object: { metadata: { creationTimestamp: '2026-01-01T12:00:00Z' } },
  });
});
