import { expect, it } from 'vitest';
import { keyOf } from '../../../libs/eventlog/subjects.js';
import { CallEvent } from '../../../libs/gen/drover/v1/calls.js';
import { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import { AUTOSCALER_REF } from '../../../libs/model/autoscaler/state.js';
import { event } from '../../../libs/model/common/events.js';
import { machineSet } from '../../../test/support/manifests.js';
import { commitsAbout, eventEntries } from '../commands/history.js';
import { MemoryLog } from './memory-log.fixture.js';
import { interleave } from './timeline.js';

const call = (action, startedAt, error = undefined) =>
  CallEvent.create({ action, startedAt, error, requestId: `r${startedAt}` });

it('folds a run of like calls into its last, but never across an event or into a failure', () => {
  const events = [10, 20].map((time) => HistoryResponse.create({ time, type: 'Event' }));
  const reads = [10, 11, 12, 14, 15, 21].map((time) => call('Read', time));
  const entries = interleave(events, [call('Read', 13, { code: 'Denied' }), ...reads]);
  expect(entries.map(({ type, call }) => (call ? [call.outcome, call.requestId, call.count] : type))).toEqual(
    ['Event', ['failure', 'r13', 1], ['success', 'r15', 5], 'Event', ['success', 'r21', 1]],
  );
});

async function historyOf(log: MemoryLog, name) {
  async function* read(subject) {
    yield* log.commits.filter(({ commit }) => keyOf(commit.object) === keyOf(subject));
  }
  const sources = { fleet: log.fleet, readCommits: read, replay: () => log.replay() };
  return eventEntries(name, await commitsAbout(name, log.fleet, read), sources);
}

it("shows a set the autoscaler's events that name it, and the ClusterAutoscaler all of them", async () => {
  const log = new MemoryLog();
  const sets = ['a', 'b'].map((name) => log.apply(machineSet(name)));
  const dropped = (machineSet) =>
    event('autoscaler', { kind: { $case: 'orderDropped', value: { machineSet } } });
  log.commit(AUTOSCALER_REF, sets.map(dropped));
  const types = async (name) => (await historyOf(log, name)).map(({ type }) => type);
  expect(await types(sets[0])).toEqual(['ObjectCreated', 'OrderDropped']);
  expect(await types({ kind: 'ClusterAutoscaler', namespace: '', name: 'default' })).toEqual([
    'OrderDropped',
    'OrderDropped',
  ]);
});

it("says where the retained history begins, gives a command's reasons, and hides a void commit", async () => {
  const log = new MemoryLog();
  const set = log.apply(machineSet('old'));
  const horizon = await log.age();
  log.commit(set, [event('replicasChanged', { replicas: 9 })], 0);
  log.commit(set, [event('replicasChanged', { replicas: 2 })]);
  log.commits.at(-1).commit.cause = { reason: 'scale', detail: '3 pods are pending' };
  expect(await historyOf(log, set)).toMatchObject([
    { type: 'HistoryCompacted', ...horizon },
    {
      summary: 'replicas set to 2',
      detail: '3 pods are pending',
      changes: [{ path: ['spec', 'replicas'], beforeJson: '1', afterJson: '2' }],
    },
  ]);
});
