// Each state that the recorded logs pass through, against its kind's stored form and references.
import { describe, expect, it } from 'vitest';
import { decodeCommit } from '../../libs/eventlog/commits.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { readImage } from '../../libs/model/fleet/image.js';
import { kindOf } from '../../libs/model/fleet/kinds.js';
import { everyState, loadRecording, recordedLogs } from './recording.js';

/** Each text and key, with its path. */
function textsIn(value, path = '') {
  if (typeof value === 'string') return [{ path, text: value }];
  return Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, part]) => [
    { path, text: key },
    ...textsIn(part, `${path}.${key}`),
  ]);
}

describe.each(recordedLogs())('the states of %s', (log) => {
  const recording = loadRecording(log);
  const commits = recording.messages.map(({ data }, index) => decodeCommit(data, index + 1));
  const fleet = new Fleet();
  const aggregates = commits.flatMap((stored) => fleet.apply(stored).after ?? []);

  it('come out of a snapshot as they went in', () => {
    const read = readImage(everyState(commits)).aggregates;
    expect(read).toHaveLength(aggregates.length);
    for (const [index, aggregate] of aggregates.entries()) expect(read[index]).toEqual(aggregate);
  });

  it('declare every uid and launch id of another object that they hold', () => {
    const others = aggregates.filter(({ type, state }) => type === 'launch' || 'generation' in state);
    const uids = new Set(others.map(({ state }) => state.ref.uid));
    const undeclared = aggregates.flatMap(({ state }) => {
      const declared = new Set([state.ref.uid, ...kindOf(state.ref).referencesOf(state)]);
      return textsIn(state, state.ref.kind).filter(({ text }) => uids.has(text) && !declared.has(text));
    });
    expect(new Set(undeclared.map(({ path }) => path.replace(/\.\d+/g, '')))).toEqual(
      new Set(['Launch.members.uid', 'Machine.vm.instance.launchId']),
    );
  });
});
