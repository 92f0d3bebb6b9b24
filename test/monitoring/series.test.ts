import { expect, test } from 'vitest';
import { emptyTally } from '../../services/metrics/tally.js';
import { tallySeries } from '../../services/metrics/tally-series.js';
import { filesIn, read, seriesIn } from './monitoring.fixture.js';

const sources = [...filesIn('libs'), ...filesIn('services')].filter((path) =>
  /(?<!\.test|\.fixture)\.ts$/.test(path),
);
const defined = new Set([
  ...sources.flatMap(
    (path) => read(path).match(/(?<=')(?:drover|mapi|cluster_autoscaler)_[a-z_]+(?=')/g) ?? [],
  ),
  // Some of these names are put together at run time.
  ...tallySeries(emptyTally()).map(({ name }) => name),
]);

const undefinedIn = (folder: string) =>
  seriesIn(filesIn(folder).map(read).join('\n')).filter(
    (name) => !defined.has(name) && !defined.has(name.replace(/_(bucket|sum|count)$/, '')),
  );

test('docs/reference/metrics.md has a row for each series that the code defines, and for no other', () => {
  const firstCells =
    read('docs/reference/metrics.md').match(/^\| `(?:drover|mapi|cluster_autoscaler)_[^|]+/gm) ?? [];
  expect(seriesIn(firstCells.join('\n')).sort()).toEqual([...defined].sort());
});

test('the rules and dashboards read only series that exist', () => {
  expect(undefinedIn('deploy/grafana/dashboards')).toEqual([]);
  expect(undefinedIn('deploy/prometheus/rules')).toEqual([]);
});
