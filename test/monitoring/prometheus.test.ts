import { describe, expect, test } from 'vitest';
import { SERVICE_NAMES } from '../../cli/up/services.js';
import { filesIn, promtool, read, readYaml } from './monitoring.fixture.js';

const CONFIG = 'deploy/prometheus/prometheus.yml';
const RULE_FILES = filesIn('deploy/prometheus/rules');
const CASE_FILES = filesIn('deploy/prometheus/tests');

const alerts = RULE_FILES.flatMap((file) => readYaml(file).groups)
  .flatMap(({ rules }) => rules)
  .filter(({ alert }) => alert);
const checks = CASE_FILES.flatMap((file) => readYaml(file).tests).flatMap(
  ({ alert_rule_test = [] }) => alert_rule_test,
);
const runbook = read('docs/reference/alerts.md');

test('promtool accepts the configuration, which loads every rule file', async () => {
  const report = await promtool('check', 'config', CONFIG);
  for (const file of RULE_FILES) expect(report).toContain(file);
});

test.each(CASE_FILES)('the cases in %s pass', async (file) => {
  expect(await promtool('test', 'rules', file)).toContain('SUCCESS');
});

test('each service has a job of its name', () => {
  const jobs = readYaml(CONFIG).scrape_configs.map(({ job_name }) => job_name);
  expect(jobs).toEqual(expect.arrayContaining([...SERVICE_NAMES, 'cloud-simulator']));
});

test('the runbook has an entry for each alert and no other', () => {
  const entries = [...runbook.matchAll(/^### (.+)$/gm)].map(([, name]) => name);
  expect(entries.sort()).toEqual(alerts.map(({ alert }) => alert).sort());
});

describe.each(alerts)('$alert', ({ alert, for: duration, labels, annotations }) => {
  test('has a case that fires and one that does not', () => {
    const fires = checks
      .filter(({ alertname }) => alertname === alert)
      .map(({ exp_alerts }) => exp_alerts.length > 0);
    expect(new Set(fires)).toEqual(new Set([true, false]));
  });

  test('points to its runbook entry, which states its severity and duration', () => {
    const anchor = `#${alert.toLowerCase()}`;
    expect(annotations.runbook).toBe(`docs/reference/alerts.md${anchor}`);
    expect(runbook).toContain(`| [${alert}](${anchor}) | ${labels.severity} | ${duration} |`);
  });
});
