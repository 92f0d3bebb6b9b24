import { expect, test } from 'vitest';
import { MovePlanned } from '../../libs/gen/drover/v1/move_log.js';
import { AUTOSCALER_REF } from '../../libs/model/autoscaler/state.js';
import { event } from '../../libs/model/common/events.js';
import { accountOf } from '../../libs/model/machine/account.js';
import { catalogCommit, sold } from '../../libs/model/queries/prices.fixture.js';
import { Story } from '../../services/machine-controller/shell/story.fixture.js';
import { costSeries } from '../../services/metrics/cost-series.js';
import { machine } from '../support/manifests.js';

test("a finished move's saving is shared by price among what it removed, in series that began at 0", () => {
  const story = new Story();
  const ref = story.apply(machine('a'));
  story.provision(ref);
  const types = { 'm6i.large': sold(2, 8, 0.125), 'm6i.xlarge': sold(4, 16, 0.375) };
  story.commit(...catalogCommit(accountOf(story.machine(ref)), types));
  const record = ($case, value) =>
    story.commit(AUTOSCALER_REF, [event('autoscaler', { kind: { $case, value } })]);
  const saved = () =>
    costSeries(story.fleet)
      .find(({ name }) => name === 'drover_cost_consolidated_hourly_total')
      .values.map(({ labels, value }) => `${labels.instance_type} ${value}`);

  const place = { zone: 'us-east-2a', market: 'on-demand' };
  const remove = [
    { ...place, instanceType: 'M6i.Large', hourly: 0.125 },
    { ...place, instanceType: 'm6i.xlarge', hourly: 0.375 },
  ];
  record('movePlanned', MovePlanned.create({ id: '1', remove, hourlySaving: 0.25 }));
  expect(saved()).toEqual(['m6i.large 0']);
  record('moveFinished', { id: '1' });
  expect(saved()).toEqual(['m6i.large 0.0625', 'm6i.xlarge 0.1875']);
});
