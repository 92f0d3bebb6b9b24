import { expect, it } from 'vitest';
import { Collection } from './collection.js';

function filled(count: number) {
  const collection = new Collection();
  let sequence = 0;
  const put = (key, exists = true) =>
    collection.put(key, exists ? { key, sequence: sequence + 1, object: undefined } : undefined, ++sequence);
  for (let index = 0; index < count; index++) put(`ns/${index}`);
  return { collection, put };
}

const keptIn = (collection) => collection.endIndex - collection.firstIndex;

it('keeps every fresh change, and few old ones of objects that have gone', () => {
  const { collection, put } = filled(5000);
  for (let index = 0; index < 5000; index++) put(`ns/${index}`, false);
  collection.age(2);
  collection.age(2);
  expect(keptIn(collection)).toBe(10_000);
  collection.age(2);
  expect([keptIn(collection), collection.oldest]).toEqual([2000, 8001]);
});

it('keeps as many old changes as there are objects', () => {
  const { collection } = filled(5000);
  for (let call = 0; call < 4; call++) collection.age(2);
  expect(keptIn(collection)).toBe(5000);
});

it('goes on after a key with the rows as they were', () => {
  const { collection, put } = filled(5);
  put('ns/1', false);
  put('ns/3', false);
  put('ns/5');
  const keysAfter = (key) => [...collection.rowsAt(5, key)].map((row) => row.key);
  expect(keysAfter('ns/1')).toEqual(['ns/2', 'ns/3', 'ns/4']);
  expect(keysAfter('ns/2')).toEqual(['ns/3', 'ns/4']);
  expect(keysAfter('ns/4')).toEqual([]);
});
