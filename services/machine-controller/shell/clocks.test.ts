import { beforeEach, describe, expect, it } from 'vitest';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { AUTOSCALER_REF } from '../../../libs/model/autoscaler/state.js';
import { event } from '../../../libs/model/common/events.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import { CLOCK, oversightEvent } from '../../../libs/model/oversight/state.js';
import { autoscalerOf } from '../../../libs/model/queries/autoscaler.js';
import { STEP_LASTS_MS } from '../../../libs/timekeeping/timekeeper.js';
import { machine } from '../../../test/support/manifests.js';
import { Transitions } from '../cluster/transitions.js';
import { decideLaunch } from '../launch/decide.js';
import { onListed, onLook, onMissed } from '../machine/observation.js';
import { Clocks } from './clocks.fixture.js';
import { cloudError, instance, policy, types } from './story.fixture.js';

const HOUR = 3_600_000;
const DELAY = policy.pendingRequeue;
/** Until a step of the server's clock has been followed. */
const FOLLOWED = STEP_LASTS_MS + 4000;

let story: Clocks;
let ref;

beforeEach(() => {
  story = new Clocks();
  ref = story.apply(machine('m'));
  story.provision(ref);
});

const lookIn = (ms, of = ref) => story.commit(of, [event('lookScheduled', { dueAt: story.now + ms })]);
const miss = () => types(story.commit(ref, onLook(story.machine(ref), {}, story.now, story.world)));
const autoscaler = ($case, value) =>
  story.commit(AUTOSCALER_REF, [event('autoscaler', { kind: { $case, value } })]);

async function started(options = {}) {
  const service = story.start(options);
  await story.pass(0);
  return service;
}

describe("the host's clock", () => {
  it.each([2 * HOUR, -2 * HOUR])(
    'moves nothing when it is off by %d ms, at the start or later',
    async (ms) => {
      const [early, late] = [await started({ hostAhead: ms }), await started()];
      late.host.ahead = ms;
      await story.pass(5 * 60_000);
      expect([early.clock.now(), late.clock.now()]).toEqual([story.trueTime, story.trueTime]);
      expect(story.corrections).toEqual([]);
    },
  );

  it('may differ between replicas, which then agree on the time', async () => {
    const [fast, slow] = [await started({ hostAhead: 3000 }), await started({ hostAhead: -3000 })];
    expect(fast.clock.now()).toBe(slow.clock.now());
  });

  it('keeps a token that may have aged in a suspend from being sent, and abandons nothing', async () => {
    story.seal([story.apply(machine('new'))]);
    const { clock, host } = await started();
    await story.pass(DELAY);
    host.ahead = 13 * HOUR;
    const decide = (latestNow) => decideLaunch(story.launch, { ...story.world, latestNow }, story.now);
    expect(types(decide(clock.now()).events)).toEqual(['attemptStarted']);
    expect(types(decide(clock.latest()).events)).toEqual([]);
    await story.pass(2000);
    expect(clock.latest()).toBe(story.trueTime);
  });
});

describe('a log with times from a clock that ran ahead', () => {
  it.each([2 * HOUR, 12_000])(
    'by %d ms gives each delay its own length, from when it was set',
    async (ms) => {
      const [failing, sound] = ['failing', 'sound'].map((name) => story.apply(machine(name)));
      const setAt = story.now;
      lookIn(10 * 60_000, sound);
      story.ahead(ms, () => {
        lookIn(DELAY);
        const error = cloudError('THROTTLED');
        story.commit(failing, [
          event('stepFailed', { step: Step.LAUNCH, error, retryAt: story.now + 900_000 }),
        ]);
        autoscaler('setBackedOff', { machineSet: ref, until: story.now + 300_000 });
      });
      await story.pass(3000);
      await started();
      expect(story.machine(ref).lookAt).toBe(setAt + DELAY);
      expect(story.machine(failing).failures[Step.LAUNCH].retryAt).toBe(setAt + 900_000);
      expect(autoscalerOf(story.fleet).sets[ref.uid].backoff.until).toBe(setAt + 300_000);
      expect(story.machine(sound).lookAt).toBe(setAt + 10 * 60_000);
    },
  );

  it('counts a delay from the next commit if the server ran ahead too', async () => {
    story.serverAhead = 2 * HOUR;
    story.ahead(2 * HOUR, () => lookIn(DELAY));
    story.serverAhead = 0;
    await story.pass(4000);
    story.apply(machine('next'));
    const cameBack = story.now;
    await story.pass(4000);
    await started();
    expect(story.machine(ref).lookAt).toBe(cameBack + DELAY);
  });

  it('lets a list tell of a dead VM', async () => {
    story.ahead(2 * HOUR, () => story.provision(ref));
    const listed = () => types(onListed(story.machine(ref), instance('i-1', 'GONE'), story.now, story.world));
    expect(listed()).toEqual([]);
    await started();
    expect(listed()).toEqual(['instanceObserved']);
  });

  it('is corrected once, whatever restarts and however many replicas there are', async () => {
    const setAt = story.now;
    story.ahead(2 * HOUR, () => lookIn(DELAY));
    for (let restart = 0; restart < 5; restart++) {
      const replicas = [story.start(), story.start({ hostAhead: 2000 })];
      await story.pass(3000);
      for (const replica of replicas) {
        expect(replica.endedWith).toBeUndefined();
        expect(replica.fleet.machine(ref).lookAt).toBe(setAt + DELAY);
        replica.kill();
      }
    }
    expect(story.corrections).toHaveLength(1);
  });

  it.each([0, HOUR])(
    'is corrected where only a snapshot has them, after a correction %i ms ahead',
    async (ms) => {
      const correction = { $case: 'clockCorrected', value: { forwardMs: 0, moved: [], through: 0 } };
      if (ms > 0) story.ahead(ms, () => story.commit(CLOCK, [oversightEvent(correction)]));
      story.ahead(400 * 24 * HOUR, () => {
        story.provision(ref);
        lookIn(DELAY);
        story.commit(ref, [event('stepFailed', { step: Step.TERMINATE, retryAt: story.now + 900_000 })]);
      });
      story.compact();
      const { fleet } = await started();
      const { lookAt, vm, failures } = fleet.machine(ref);
      expect([lookAt, vm.changedAt, failures[Step.TERMINATE].retryAt]).toEqual(
        [DELAY, 0, 900_000].map((ms) => story.now + ms),
      );
    },
  );

  it('is left alone if the difference is small', async () => {
    await started();
    story.ahead(3000, () => lookIn(DELAY));
    await story.pass(60_000);
    expect(story.corrections).toEqual([]);
  });
});

describe("the server's clock", () => {
  it.each([2 * HOUR, -2 * HOUR])('moves nothing when it is off by %d ms for 15 s', async (ms) => {
    const service = await started();
    for (let time = 0; time < 3; time++) {
      story.serverAhead = service.host.ahead = ms;
      await story.pass(15_000);
      expect(service.clock.now()).toBe(story.trueTime);
      story.serverAhead = service.host.ahead = 0;
      await story.pass(15_000);
    }
    expect([service.endedWith, story.corrections]).toEqual([undefined, []]);
  });

  it('is followed forward with every delay and time-out at the length that it had left', async () => {
    const services = [await started(), await started(), await started({ corrects: false })];
    const setAt = story.now;
    miss();
    lookIn(120_000);
    autoscaler('nodeAssessed', { machine: ref, verdict: 'NODE_VERDICT_UNNEEDED' });
    story.serverAhead = 2 * HOUR;
    await story.pass(FOLLOWED);

    expect(story.corrections).toHaveLength(1);
    for (const { endedWith } of services) expect(endedWith).toMatch(/set forward by 7200 s/);
    expect((await started()).clock.now()).toBe(story.trueTime + 2 * HOUR);
    expect(story.machine(ref)).toMatchObject({ lookAt: setAt + 2 * HOUR + 120_000, createdAt: setAt });
    expect(autoscalerOf(story.fleet).verdicts[ref.uid].since).toBe(setAt + 2 * HOUR);
    expect(resumedAt(story.fleet)).toBe(story.corrections[0].commit.time);
    story.now = setAt + 2 * HOUR + policy.missingTimeout - 1;
    expect(miss()).toContain('instanceMissed');
    story.now++;
    expect(miss()).toContain('instanceLost');
  });

  it('is followed back with no delay cut short, and none longer than its own length', async () => {
    const service = await started();
    miss();
    lookIn(120_000);
    story.serverAhead = -2 * HOUR;
    await story.pass(FOLLOWED);
    const { time } = story.corrections[0].commit;
    expect(service.endedWith).toMatch(/set back by 7200 s/);
    expect(story.machine(ref)).toMatchObject({ lookAt: time + 120_000, vm: { missing: { since: time } } });
  });

  it('leaves a delay no longer than it was when it goes forward, is followed, and comes back', async () => {
    await started();
    const dueAt = story.now + 300_000;
    lookIn(300_000);
    story.serverAhead = 2 * HOUR;
    await story.pass(FOLLOWED);
    await started();
    story.serverAhead = 0;
    await story.pass(FOLLOWED);
    expect(story.corrections).toHaveLength(2);
    expect(story.machine(ref).lookAt).toBeGreaterThanOrEqual(dueAt);
    expect(story.machine(ref).lookAt).toBeLessThanOrEqual(story.now + 300_000);
  });

  it('is not believed by a service that starts while it is briefly behind the log', async () => {
    const { createdAt } = story.machine(ref);
    story.serverAhead = -2 * HOUR;
    const { clock } = await started({ hostAhead: -2 * HOUR });
    await story.pass(15_000);
    story.serverAhead = 0;
    await story.pass(4000);
    expect([clock.now(), story.machine(ref).createdAt]).toEqual([story.trueTime, createdAt]);
  });

  it('ends a replica that started while it was briefly ahead, and undoes its times', async () => {
    const steady = await started();
    story.serverAhead = 2 * HOUR;
    const misled = await started({ hostAhead: 2 * HOUR });
    story.ahead(2 * HOUR, () => lookIn(DELAY));
    await story.pass(15_000);
    story.serverAhead = 0;
    await story.pass(2000);
    expect([steady.endedWith, misled.endedWith]).toEqual([undefined, expect.stringMatching(/set back/)]);
    expect(story.machine(ref).lookAt).toBe(story.corrections[0].commit.time + DELAY);
  });

  it.each(['has', 'has not'])(
    'does not move due times forward that a newer process set by it, if the older %s read them',
    async (has) => {
      const old = await started();
      if (has === 'has not') old.fallBehind();
      story.serverAhead = 2 * HOUR;
      story.ahead(2 * HOUR, () => lookIn(DELAY));
      const { lookAt } = story.machine(ref);
      await story.pass(FOLLOWED);
      expect([old.endedWith, story.machine(ref).lookAt]).toEqual([
        expect.stringMatching(/set forward/),
        lookAt,
      ]);
    },
  );

  it('is followed by a service that cannot correct the log, when no controller does', async () => {
    const follower = await started({ corrects: false });
    story.serverAhead = -2 * HOUR;
    await story.pass(2 * FOLLOWED);
    expect(follower.endedWith).toMatch(/set back/);
  });

  it('is followed without a step where it only drifts', async () => {
    const service = await started();
    for (let minute = 0; minute < 120; minute++) {
      story.serverAhead += 50;
      await story.pass(60_000);
    }
    expect([service.clock.now(), story.corrections]).toEqual([story.trueTime + 6000, []]);
  });

  it('voids a commit that was decided before its step was followed', async () => {
    await started();
    const basis = story.fleet.position;
    story.serverAhead = 2 * HOUR;
    await story.pass(FOLLOWED);
    story.commit(ref, [event('instanceMissed', {})], basis);
    expect(story.fleet.isVoid(story.fleet.position)).toBe(true);
    expect(story.machine(ref).vm.missing).toBeUndefined();
  });
});

it("a Node's condition that is dated in the future counts from when it was first seen, across a restart", () => {
  const seenAt = story.now;
  const lastTransitionTime = new Date(seenAt + 2 * HOUR).toISOString();
  const node = {
    metadata: { name: 'n', uid: 'n' },
    status: { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime }] },
  };
  const start = () => new Transitions(story.fleet, { now: () => story.now });
  const since = (transitions) => Date.parse(transitions.redate(node).status.conditions[0].lastTransitionTime);
  const first = start();
  expect(since(first)).toBe(seenAt);
  story.commit(ref, [event('nodeLinked', node.metadata)]);
  story.now += 60_000;
  expect([since(first), since(start())]).toEqual([seenAt, seenAt]);
});

it('a controller that starts under a clock that is ahead gives a missing VM the whole timeout', () => {
  const miss = (readAt, startedAt) =>
    onMissed(story.machine(ref), story.machine(ref).vm, readAt, { ...story.world, now: readAt, startedAt });
  story.commit(ref, miss(story.now, 0));
  const ahead = story.now + HOUR;
  expect(types(miss(ahead, 0))).toEqual(['instanceLost']);
  expect(types(miss(ahead + policy.missingTimeout - 1, ahead))).toEqual(['instanceMissed']);
  expect(types(miss(ahead + policy.missingTimeout, ahead))).toEqual(['instanceLost']);
});

it('a short step back is accepted at once when a service that started after it commits', async () => {
  const service = story.start();
  await story.pass(60_000);
  story.serverAhead = -20_000;
  await story.pass(4000);
  lookIn(DELAY);
  expect(service.endedWith).toBeUndefined();
  story.ahead(-20_000, () => lookIn(DELAY));
  expect(service.endedWith).toMatch(/set back by 20 s/);
});
