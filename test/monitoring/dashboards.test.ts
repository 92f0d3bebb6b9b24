import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { DASHBOARDS } from '../../deploy/grafana/src/index.js';
import { countOf, perMinute, recentQuantile } from '../../deploy/grafana/src/promql.js';
import { tempDirForTest } from '../support/up.js';
import { filesIn, promtool, read, readYaml } from './monitoring.fixture.js';

const panels = Object.values(DASHBOARDS)
  .flatMap((dashboard) => dashboard.panels ?? [])
  .filter(({ type }) => type !== 'row');

function yamlFile(content: object): string {
  const path = join(tempDirForTest(), 'input.yml');
  writeFileSync(path, stringify(content));
  return path;
}

/** `series` has a value a minute, and `expected` gives each time's results by their labels. */
async function expectResults(expr: string, series: Record<string, string>, expected: Record<string, object>) {
  const scenario = {
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: Object.entries(expected).map(([eval_time, samples]) => ({
      expr,
      eval_time,
      exp_samples: Object.entries(samples).map(([labels, value]) => ({ labels, value })),
    })),
  };
  expect(await promtool('test', 'rules', yamlFile({ tests: [scenario] }))).toContain('SUCCESS');
}

test('the committed JSON is what the code builds', () => {
  const committed = filesIn('deploy/grafana/dashboards').map((path) => [
    basename(path),
    JSON.parse(read(path)),
  ]);
  expect(Object.fromEntries(committed), 'run "npm run dashboards"').toEqual(
    JSON.parse(JSON.stringify(DASHBOARDS)),
  );
});

test("each panel fits the grid and uses the provisioned data source, which knows Prometheus's interval", () => {
  const [{ type, uid, jsonData }] = readYaml(
    'deploy/grafana/provisioning/datasources/prometheus.yml',
  ).datasources;
  expect(jsonData.timeInterval).toBe(readYaml('deploy/prometheus/prometheus.yml').global.scrape_interval);
  for (const { title, datasource, gridPos } of panels) {
    expect(datasource, title).toEqual({ type, uid });
    expect(Number.isInteger(gridPos.w) && gridPos.x + gridPos.w <= 24, title).toBe(true);
  }
});

test('each query is valid PromQL', async () => {
  const rules = panels
    .flatMap(({ targets }) => targets)
    .map(({ expr }, index) => ({ record: `query_${index}`, expr: expr.replaceAll('$__range', '1h') }));
  const report = await promtool('check', 'rules', yamlFile({ groups: [{ name: 'queries', rules }] }));
  expect(report).toContain(`${rules.length} rules found`);
});

test('the first error with a code shows, and the end of an outage does not look like one', () =>
  expectResults(
    perMinute('code', 'errors'),
    { mapi_machine_items: '1x4 stale _ 1', 'errors{code="New"}': '_ _ 3 3 3 stale _ 3' },
    { '2m': { '{code="New"}': 3 }, '7m': {} },
  ));

test('two replicas of the metrics service do not double a count', () =>
  expectResults(
    perMinute('code', 'errors'),
    {
      mapi_machine_items: '1x2',
      'errors{code="New",region="a",instance="0"}': '_ _ 3',
      'errors{code="New",region="b",instance="0"}': '_ _ 1',
      'errors{code="New",region="a",instance="1"}': '_ _ 3',
      'errors{code="New",region="b",instance="1"}': '_ _ 1',
    },
    { '2m': { '{code="New"}': 4 } },
  ));

test('a quantile includes the first observations, and leaves out those before its window', () =>
  expectResults(
    recentQuantile(0.5, 'times', '5m'),
    { 'times{le="10"}': '2x20', 'times{le="20"}': '2x9 4x10', 'times{le="+Inf"}': '2x9 4x10' },
    { '0m': { '{}': 5 }, '7m': {}, '12m': { '{}': 15 } },
  ));

test('a count is 0 only while the metrics service answers', () =>
  expectResults(
    countOf('stuck'),
    { mapi_machine_items: '5 5 stale', stuck: '1 stale' },
    { '0m': { '{}': 1 }, '1m': { '{}': 0 }, '2m': {} },
  ));
