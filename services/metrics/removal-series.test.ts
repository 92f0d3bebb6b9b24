import { expect, it } from 'vitest';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { event } from '../../libs/model/common/events.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { REASONS } from '../../libs/model/removal/reasons.js';
import { REMOVALS, removalEvent } from '../../libs/model/removal/state.js';
import { MACHINE_FINALIZER } from '../../libs/schema/well-known.js';
import { removalSeries } from './removal-series.js';
import { countCommit, emptyTally } from './tally.js';

class Log {
  fleet = new Fleet();
  tally = emptyTally();
  now = 0;

  commit(object, kind) {
    const commit = Commit.fromPartial({ object, time: this.now, events: [{ kind }] });
    countCommit(this.tally, this.fleet.apply({ commit, sequence: this.fleet.position + 1 }));
  }

  machine(annotations = {}) {
    const name = `m-${this.fleet.position}`;
    const ref = { kind: 'Machine', namespace: 'ns', name, uid: name };
    this.commit(
      ref,
      event('objectCreated', { specJson: '{}', annotations, finalizers: [MACHINE_FINALIZER] }),
    );
    return ref;
  }

  /** The samples that are not 0, by their labels' values. */
  series(name) {
    const { values } = removalSeries(this.fleet, this.tally, this.now).find((each) => each.name === name);
    return Object.fromEntries(
      values.filter(({ value }) => value).map(({ labels, value }) => [Object.values(labels).join(), value]),
    );
  }
}

it('counts by reason, but neither a hand-back nor a deletion whose reason is not on record', () => {
  const log = new Log();
  const remove = (reason, annotations = {}) =>
    log.commit(log.machine(annotations), event('deletionRequested', { reason }));
  for (const reason of [REASONS.Interruption, REASONS.Interruption, REASONS.Rollout, undefined])
    remove(reason);
  remove(REASONS.Deletion, { 'drover.dev/release': 'true' });
  log.commit(log.machine(), removalEvent('removalAborted', { reason: REASONS.Expiry }));
  expect(log.series('drover_removals_total')).toEqual({ Interruption: 2, Rollout: 1 });
  expect(log.series('drover_removals_given_up_total')).toEqual({ Expiry: 1 });
});

it("tells a window's holds from the others, and ages each from its first hold", () => {
  const log = new Log();
  const proposals = [1, 2, 3].map(() => ({ machine: log.machine(), reason: REASONS.Expiry }));
  const hold = (proposal, windowEnds) => {
    log.commit(REMOVALS, removalEvent('removalHeld', { proposal, limit: { windowEnds } }));
    log.now += 10_000;
  };
  for (const proposal of proposals) hold(proposal, 99_000);
  hold(proposals[1], 0);
  log.commit(REMOVALS, removalEvent('removalGranted', { proposal: proposals[0], serial: 1 }));
  expect(log.series('drover_removals_held')).toEqual({ 'Expiry,false': 1, 'Expiry,true': 1 });
  expect(log.series('drover_oldest_held_removal_seconds')).toEqual({ 'Expiry,false': 30, 'Expiry,true': 20 });
  expect(log.series('drover_removals_under_way')).toEqual({ Expiry: 1 });
});

it('counts external remediations until they end, and those apart that fail', () => {
  const log = new Log();
  const tell = (type, machine) => log.commit(REMOVALS, removalEvent(type, { machine, check: machine }));
  const machines = [log.machine(), log.machine(), log.machine()];
  for (const machine of machines) tell('externalRemediationGranted', machine);
  tell('externalRemediationFailed', machines[0]);
  expect(log.series('drover_external_remediations')).toEqual({ false: 2, true: 1 });
  tell('externalRemediationRequested', machines[0]);
  tell('externalRemediationEnded', machines[1]);
  expect(log.series('drover_external_remediations')).toEqual({ false: 2 });
});
