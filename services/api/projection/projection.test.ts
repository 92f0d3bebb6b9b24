import { expect, it } from 'vitest';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { CLOCK, oversightEvent } from '../../../libs/model/oversight/state.js';
import { machine, NAMESPACE } from '../../../test/support/manifests.js';
import { rowKey } from '../collection.js';
import { OUTLIVING_OBJECTS } from '../events/event-book.js';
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

it('keeps the Events of only the last objects that were deleted', () => {
  const projection = new Projection(0);
  const created = event('objectCreated', { specJson: JSON.stringify(machine('m').spec) });
  let sequence = 0;
  for (let index = 0; index <= OUTLIVING_OBJECTS; index++) {
    const object = { kind: 'Machine', namespace: NAMESPACE, name: `m${index}`, uid: `m${index}` };
    for (const kind of [created, event('objectRemoved', {})])
      projection.apply({ sequence: ++sequence, commit: Commit.create({ object, events: [{ kind }] }) });
  }
  expect(['m0', 'm1'].map((uid) => projection.events.about(uid).length)).toEqual([0, 2]);
});
