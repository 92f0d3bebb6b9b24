import { expect, it } from 'vitest';
import { RefusedWrite } from '../gen/drover/v1/audit.js';
import { refusalRecorder, withoutQuotedValues } from './refused-writes.js';

function begin(keep) {
  const [kept, due, failures] = [[], [], []];
  const timers = { now: () => 0, after: (_ms, run) => due.push(run) };
  const record = refusalRecorder(
    keep ?? (async (each) => kept.push(each)),
    (error) => failures.push(error),
    timers,
  );
  return { kept, failures, record, endWindow: () => due.splice(0).map((run) => run()) };
}

it("counts a flood in one record, and still records another actor's refusal", async () => {
  const { kept, record, endWindow } = begin();
  for (let count = 0; count < 1000; count++) await record({ actor: 'robot', verb: 'patch', message: 'no' });
  await record({ actor: 'ann', verb: 'delete', message: 'no' });
  endWindow();
  await record({ actor: 'robot', verb: 'patch', message: 'again' });
  expect(kept.slice(29)).toMatchObject([
    { actor: 'robot', omitted: 0 },
    { actor: 'ann' },
    { actor: 'robot', omitted: 970 },
    { message: 'again' },
  ]);
});

it('keeps a record small, whatever was sent', async () => {
  const { kept, record } = begin();
  const huge = '語'.repeat(100_000);
  await record({
    actor: huge,
    verb: huge,
    object: { kind: huge, namespace: huge, name: huge, uid: huge },
    message: huge,
  });
  expect(RefusedWrite.encode(kept[0]).finish().length).toBeLessThan(2500);
});

it('does not fail the request when the record cannot be kept', async () => {
  const { failures, record } = begin(() => Promise.reject(new Error('disk full')));
  await record({ actor: 'ann', verb: 'delete', message: 'no' });
  expect(failures).toHaveLength(1);
});

it('leaves out the values that a message quotes', () => {
  expect(withoutQuotedValues('Machine "a" is invalid: unknown field "spec.x", not "hun\\"ter"', 'a')).toBe(
    'Machine "a" is invalid: unknown field "spec.x", not "..."',
  );
});
