// The chart as helm renders it. test/soak/helm.test.ts installs it.

import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { tuningOfActuator } from '../../libs/service/actuators.js';
import * as catalog from '../../libs/service/catalog.js';
import { loadSettings, variableOf } from '../../libs/service/settings.js';
import { filesIn, promtool, read, readYaml } from '../monitoring/monitoring.fixture.js';
import { CHART, helm, render, template } from '../support/chart.js';
import { makeTempDir, ROOT, removeDir } from '../support/processes.js';

const SERVICES = {
  'machine-controller': [catalog.controllerSettings, catalog.controllerTuning],
  'aws-actuator': [catalog.actuatorSettings('aws'), tuningOfActuator('aws')],
  'azure-actuator': [catalog.actuatorSettings('azure'), tuningOfActuator('azure')],
  autoscaler: [catalog.autoscalerSettings, catalog.autoscalerTuning],
  metrics: [catalog.metricsSettings, catalog.metricsTuning],
  api: [catalog.apiSettings, catalog.apiTuning],
};
const NAMES = Object.keys(SERVICES);
/** The chart sets these from values of its own, since roles or mounts go with them. */
const SET_BY_THE_CHART = ['approveCertificates', 'apiAggregated', 'apiTlsDir', 'consoleUrl'];
const SAMPLES = {
  secretsDir: '/secrets',
  awsAccounts: '012345678901,123456789012',
  azureSubscriptions: '00000000-0000-0000-0000-000000000001',
  azureArmEndpoint: 'https://arm.invalid',
  azurePricesEndpoint: 'https://prices.invalid',
  apiAllowNamespaceDeletion: true,
  // The ends of what the services accept.
  retryMin: '1ms',
  retryMax: '576h',
  historyRetention: '8760h',
};
const sampleOf = (key) => SAMPLES[key] ?? (key.endsWith('RateScale') ? 0.5 : '1h30m');
const tunable = (name) => Object.keys(SERVICES[name][1]).filter((key) => !SET_BY_THE_CHART.includes(key));

const AUTHORITY = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
const EVERYTHING = {
  nats: { urls: ['tls://nats.invalid', 'tls://[::1]:4222'], perServiceUsers: true, caSecret: 'nats-ca' },
  tls: { grpcSecret: 'grpc-tls' },
  approveCertificates: true,
  bindAddress: '::',
  apiService: { enabled: true, caBundle: AUTHORITY },
  serviceMonitor: { enabled: true },
  prometheusRule: { enabled: true },
  services: Object.fromEntries(
    NAMES.map((name) => [
      name,
      { settings: Object.fromEntries(tunable(name).map((key) => [key, sampleOf(key)])) },
    ]),
  ),
};

const renders = {};
beforeAll(async () => {
  [renders.plain, renders.full] = await Promise.all([render(), render(EVERYTHING)]);
});

const ofKind = (objects, wanted) => objects.filter(({ kind }) => kind === wanted);
const one = (objects, kind, name) =>
  ofKind(objects, kind).find((each) => each.metadata.name === `drover-${name}`);
const podOf = (objects, name) => one(objects, 'Deployment', name).spec.template.spec;
const envOf = (objects, name) =>
  Object.fromEntries(podOf(objects, name).containers[0].env.map(({ name, value }) => [name, value]));
const settingsOf = (objects, name) => loadSettings(SERVICES[name][0], [], envOf(objects, name));
const rulesIn = (objects) => objects.flatMap(({ rules }) => rules ?? []);

function filesOf(objects, name) {
  const { containers, volumes } = podOf(objects, name);
  return containers[0].volumeMounts.flatMap(({ name, mountPath }) =>
    volumes.find((each) => each.name === name).secret.items.map(({ path }) => `${mountPath}/${path}`),
  );
}

test("helm lint passes, and the versions are the package's", async () => {
  for (const values of [undefined, EVERYTHING])
    expect(await helm(['lint', '--strict', CHART, '--kube-version', '1.34.0'], values)).toMatchObject({
      code: 0,
    });
  const { version } = JSON.parse(read('package.json'));
  expect(readYaml('deploy/helm/drover/Chart.yaml')).toMatchObject({ version, appVersion: version });
});

test('the actuators alone get the proxy', async () => {
  const objects = await render({
    proxy: { httpsProxy: 'http://proxy.invalid:3128', noProxy: '.svc,10.0.0.0/8' },
  });
  for (const name of NAMES) {
    const { HTTPS_PROXY, HTTP_PROXY, NO_PROXY } = envOf(objects, name);
    expect([HTTPS_PROXY, NO_PROXY, HTTP_PROXY].filter(Boolean)).toEqual(
      name.endsWith('-actuator') ? ['http://proxy.invalid:3128', '.svc,10.0.0.0/8'] : [],
    );
  }
});

describe.each(['plain', 'full'])('with %s values', (variant) => {
  test.each(NAMES)('%s gets only settings that it has, and the ports and files that they name', (name) => {
    const objects = renders[variant];
    expect(Object.keys(SERVICES[name][0]).map(variableOf)).toEqual(
      expect.arrayContaining(Object.keys(envOf(objects, name))),
    );
    const settings = settingsOf(objects, name);
    const { command, ports, readinessProbe } = podOf(objects, name).containers[0];
    expect(existsSync(command[1].replace('/app/', ROOT))).toBe(true);
    expect(Object.fromEntries(ports.map((port) => [port.name, port.containerPort]))).toEqual({
      grpc: settings.grpcListen.port,
      http: settings.httpListen.port,
      https: settings.apiListen?.port,
    });
    expect(readinessProbe.httpGet).toEqual({ path: '/readyz?exclude=damage&exclude=store', port: 'http' });
    expect(settings.httpListen.host).toBe(variant === 'full' ? '::' : '0.0.0.0');

    const credentials = ['grpc-token', settings.natsUser ? 'nats-password' : 'nats-token'];
    if (name === 'api') credentials.push('api-token', 'api-viewer-token');
    const needed = [
      ...credentials.map((file) => `${settings.dataDir}/credentials/${file}`),
      ...Object.keys(settings).flatMap((key) => (key.endsWith('File') && settings[key]) || []),
      ...(name === 'api' ? [`${settings.apiTlsDir}/tls.crt`, `${settings.apiTlsDir}/tls.key`] : []),
    ];
    expect(filesOf(objects, name).sort()).toEqual(needed.sort());
    expect(podOf(objects, name).automountServiceAccountToken).toBe(settings.kubeconfig === 'in-cluster');
  });

  test('each address of a peer is that of its Service', () => {
    const objects = renders[variant];
    const addressOf = (name) => {
      const { metadata, spec } = one(objects, 'Service', name);
      const { port } = spec.ports.find((each) => each.name === 'grpc');
      expect(port).toBe(settingsOf(objects, name).grpcListen.port);
      return `${metadata.name}.${metadata.namespace}.svc:${port}`;
    };
    expect(envOf(objects, 'machine-controller')).toMatchObject({
      DROVER_AWS_ACTUATOR: addressOf('aws-actuator'),
      DROVER_AZURE_ACTUATOR: addressOf('azure-actuator'),
    });
    for (const name of ['autoscaler', 'api'])
      expect(envOf(objects, name).DROVER_CONTROLLER).toBe(addressOf('machine-controller'));
    expect(ofKind(objects, 'Secret')).toEqual([]);
  });
});

test.each(NAMES)('each tuning of %s reaches it, and it has its own NATS user', (name) => {
  const env = envOf(renders.full, name);
  for (const key of tunable(name)) expect(env[variableOf(key)]).toBe(String(sampleOf(key)));
  expect(env.DROVER_NATS_USER).toBe(name);
  expect(JSON.stringify(podOf(renders.full, name)).match(/nats-password-[\w-]+/g)).toEqual([
    `nats-password-${name}`,
  ]);
});

test("the console stays on its pod's loopback, until a URL puts it behind TLS on the Service", async () => {
  expect(settingsOf(renders.plain, 'api')).toMatchObject({
    consoleListen: { host: '127.0.0.1', port: 7453 },
  });
  const objects = await render({ console: { url: 'https://drover.example.com' } });
  expect(settingsOf(objects, 'api')).toMatchObject({
    consoleUrl: 'https://drover.example.com',
    consoleListen: { host: '0.0.0.0', port: 7453 },
    consoleTls: true,
  });
  expect(one(objects, 'Service', 'api').spec.ports).toContainEqual({
    name: 'console',
    port: 7453,
    targetPort: 'console',
  });
});

test('the chart has no symbolic link, which Flux and npm would drop', () => {
  const entries = readdirSync(CHART, { recursive: true, withFileTypes: true });
  expect(entries.filter((entry) => entry.isSymbolicLink())).toEqual([]);
});

test('the API is registered as deploy/apiservice does it', () => {
  const shipped = filesIn('deploy/apiservice').flatMap((file) =>
    parseAllDocuments(read(file)).map((each) => each.toJS()),
  );
  const specs = (objects, extra) =>
    Object.fromEntries(
      ofKind(objects, 'APIService').map(({ metadata, spec }) => [metadata.name, { ...spec, ...extra }]),
    );
  expect(specs(renders.full)).toEqual(specs(shipped, { caBundle: btoa(AUTHORITY) }));
  for (const role of ['api', 'viewer', 'editor'])
    expect(one(renders.full, 'ClusterRole', role).rules).toEqual(one(shipped, 'ClusterRole', role).rules);
  expect(specs(renders.plain)).toEqual({});
});

test("the rules are deploy/prometheus's, but that only Drover's own targets count as down", async () => {
  const { groups } = ofKind(renders.full, 'PrometheusRule')[0].spec;
  const shipped = filesIn('deploy/prometheus/rules')
    .sort()
    .flatMap((file) => readYaml(file).groups);
  const down = shipped.flatMap(({ rules }) => rules).find(({ alert }) => alert === 'DroverServiceDown');
  down.expr = expect.any(String);
  expect(groups, 'run `npm run chart-rules`').toEqual(shipped);

  const folder = makeTempDir();
  onTestFinished(() => removeDir(folder));
  const drover = 'drover/drover';
  expect(ofKind(renders.full, 'ServiceMonitor')[0].spec.endpoints[0].relabelings).toContainEqual(
    expect.objectContaining({ targetLabel: 'drover', replacement: drover }),
  );
  const up = (labels, value) => ({ series: `up{${labels}}`, values: `${value}x10` });
  const { expr } = groups.flatMap(({ rules }) => rules).find(({ alert }) => alert === down.alert);
  const cases = {
    input_series: [
      up('job="unrelated"', 0),
      ...NAMES.filter((job) => job !== 'api').map((job) =>
        up(`drover="${drover}",job="${job}"`, job === 'metrics' ? 0 : 1),
      ),
    ],
    promql_expr_test: [
      {
        expr: `count by (job) (${expr})`,
        eval_time: '5m',
        exp_samples: ['api', 'metrics'].map((job) => ({ labels: `{job="${job}"}`, value: 1 })),
      },
    ],
  };
  writeFileSync(join(folder, 'rules.yml'), JSON.stringify({ groups }));
  writeFileSync(
    join(folder, 'test.yml'),
    JSON.stringify({ rule_files: ['rules.yml'], tests: [{ interval: '1m', ...cases }] }),
  );
  expect(await promtool('test', 'rules', join(folder, 'test.yml'))).toContain('SUCCESS');
});

test("the API's Service takes annotations, and its pods outlast their place in it", async () => {
  const serviceAnnotations = { 'service.beta.openshift.io/serving-cert-secret-name': 'drover-api-tls' };
  const objects = await render({ services: { api: { serviceAnnotations } } });
  expect(one(objects, 'Service', 'api').metadata.annotations).toEqual(serviceAnnotations);
  expect(podOf(objects, 'api').containers[0].lifecycle.preStop.sleep.seconds).toBeGreaterThan(0);
});

test('observe-only roles allow no write', async () => {
  const objects = await render({ ...EVERYTHING, observeOnly: true });
  const own = objects.filter(({ metadata }) => metadata.name !== 'drover-editor');
  const writes = rulesIn(own).filter(({ verbs }) => verbs.some((verb) => !/^(get|list|watch)$/.test(verb)));
  // A review is a question, though it is a POST.
  expect(writes.flatMap(({ resources }) => resources)).toEqual(['subjectaccessreviews']);
  for (const name of NAMES.filter((each) => each !== 'metrics'))
    expect(settingsOf(objects, name).observeOnly).toBe(true);
});

test('a service that is off leaves nothing, and an empty list of Secrets grants none', async () => {
  const services = {
    'azure-actuator': { enabled: false },
    'aws-actuator': { secrets: { 'openshift-machine-api': [] } },
  };
  const objects = await render({ services }, 'prod');
  expect(objects.filter(({ metadata }) => /azure|^(?!prod-drover-)/.test(metadata.name))).toEqual([]);
  expect(rulesIn(objects).flatMap(({ resources }) => resources)).not.toContain('secrets');
});

test.each([
  [{ image: {} }, 'image.repository is required'],
  [{ image: { repository: 'images.invalid/drover:1' } }, 'repository'],
  [{ nats: {} }, 'nats.urls is required'],
  [{ nats: { urls: ['nats://me:hunter2@nats.invalid'] } }, 'must hold no user, password or token'],
  [{ nats: { urls: ['tls://nats.invalid'] } }, 'needs nats.caSecret'],
  [{ observeonly: true }, 'observeonly'],
  [{ observeOnly: 'false' }, 'observeOnly'],
  [{ services: { api: { settings: { resync: '1m' } } } }, 'resync'],
  [{ services: { autoscaler: { settings: { scanInterval: '10' } } } }, 'scanInterval'],
  [
    { services: { api: { extraEnv: [{ name: 'DROVER_OBSERVE_ONLY' }] } } },
    'must not set DROVER_OBSERVE_ONLY',
  ],
  [{ apiService: { enabled: true } }, 'needs apiService.caBundle'],
  [{ apiService: { caBundle: btoa(AUTHORITY) } }, 'not base64'],
  [{ prometheusRule: { enabled: true } }, 'needs serviceMonitor.enabled'],
  [{ nats: { urls: ['nats://me:hunter2/x@nats.invalid'] } }, 'must hold no user, password or token'],
  [{ nats: { urls: ['nats://nats.invalid:client'] } }, 'must be nats://HOST:PORT'],
  [{ nats: { urls: ['nats://nats.invalid:65536'] } }, 'must be nats://HOST:PORT'],
  [{ clusterTimeout: '0s' }, 'clusterTimeout must be from 1ms to 576h'],
  [{ services: { metrics: { settings: { metricsRetention: '576h1s' } } } }, 'metricsRetention must be from'],
  [{ services: { api: { resources: { limits: { memory: '1GB' } } } } }, 'memory'],
  [{ services: { api: { extraEnv: [{ name: 'DEBUG', value: 1 }] } } }, 'extraEnv'],
  [{ services: { api: { extraVolumes: [{ name: 'credentials' }] } } }, 'which another volume has'],
  [{ services: { api: { extraVolumeMounts: [{ name: 'ca' }] } } }, 'not in its extraVolumes'],
])('%j is refused', async (values, message) => {
  const { code, stderr } = await template(values);
  expect(code).toBe(1);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain('hunter2');
});

test.each(['my.drover', '1st'])('the release %s is refused, as its Services would be', async (release) => {
  expect((await template({}, release)).stderr).toContain('must begin with a letter and have no dot');
});
