import { expect, test } from 'vitest';
import { ListEventsRequest } from '../../../libs/gen/drover/v1/audit.js';
import { filterOf } from './filter.js';

const ofTypes = (...types) => filterOf(ListEventsRequest.create({ types }));

test('a type is taken in any case', () => {
  const { takesType } = ofTypes('replicaschanged', 'CLOUDCALL', 'ResizeOrdered');
  const types = ['ReplicasChanged', 'CloudCall', 'ResizeOrdered', 'ObjectCreated'];
  expect(types.map((type) => takesType({ type }))).toEqual([true, true, true, false]);
});

test('a mistyped one is refused, so that it does not look as if nothing had happened', () => {
  expect(() => ofTypes('WriteRefsed')).toThrow(
    'no event has the type "WriteRefsed"; the nearest is "WriteRefused"',
  );
});
