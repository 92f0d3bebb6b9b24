// Every service's settings, in one place so that `drover up` can check them before it starts anything.
import { byProvider, PROVIDERS, type Provider } from '../providers/provider.js';
import { ACTUATORS, actuatorAddressKey, actuatorName, tuningOfActuator } from './actuators.js';
import { type SettingTable, setting } from './settings.js';

export const commonSettings = {
  dataDir: setting.text('', 'Folder for the log and the generated credentials'),
  logLevel: setting.choice(['debug', 'info', 'warn', 'error'], 'info', 'Least severe log line to print'),
};

export const clusterSettings = {
  kubeconfig: setting.text('', 'Kubeconfig file of the cluster to attach, or "in-cluster"'),
  clusterTimeout: setting.duration('10s', 'How long one call to the Kubernetes API may take'),
};

export const oversightSettings = {
  observeOnly: setting.boolean('Write to no cloud and no cluster, and report what would have been done'),
};

export const controllerTuning = {
  pendingRequeue: setting.duration('20s', 'Delay before a pending resource is looked at again'),
  resync: setting.duration('60s', 'How often each account and region is listed'),
  missingTimeout: setting.duration('5m', 'How long an instance must be missing from reads to count as gone'),
  retryMin: setting.duration('1s', 'First delay after a failed step; it doubles with each failure'),
  retryMax: setting.duration('2m', 'Longest delay after a failed step'),
  volumeDetachTimeout: setting.duration('2m', "How long a drain waits for a Node's volumes to detach"),
  approveCertificates: setting.boolean("Approve the certificate requests of the Machines' kubelets"),
  historyRetention: setting.age('720h', 'How long the log keeps history'),
  compactEvery: setting.duration('1h', 'How often older history is compacted'),
  priceRefresh: setting.period('6h', "How often the clouds' prices are read; 0 reads none"),
};

export const autoscalerTuning = {
  scaleUpSettle: setting.duration('200ms', 'How long newly pending pods may gather into one scale-up'),
  scaleUpBackoff: setting.duration(
    '5m',
    "A set's first back-off after a failed scale-up; it doubles up to six times this",
  ),
  schedulerPatience: setting.duration(
    '30s',
    'How long the scheduler may refuse a pod that seems to fit, before a new Node is tried',
  ),
  scaleDownGrace: setting.duration('5s', "Delay between a Node's cordon and the second check of its pods"),
  scanInterval: setting.duration('10s', 'How often the autoscaler looks for unneeded Nodes'),
};

/** Those of all the actuators. */
export const actuatorTuning: SettingTable = Object.assign({}, ...PROVIDERS.map(tuningOfActuator));

export const metricsTuning = {
  metricsRetention: setting.duration('15m', "How long a Machine's failure counters outlive it"),
};

export const backupTuning = {
  backupDir: setting.text('', 'Folder for the scheduled backups, in place of "backups" in the data folder'),
  backupEvery: setting.duration('1h', 'How often the log is backed up'),
  backupKeepDays: setting.wholeNumber('14', [1, 3650], 'For how many days a daily backup is kept'),
};

export const apiTuning = {
  apiAggregated: setting.boolean(
    "Take requests from the cluster's API server, and write Events to the cluster",
  ),
  apiAllowNamespaceDeletion: setting.boolean(
    "Let the deletion of a cluster's namespace delete Drover's objects in it",
  ),
  apiTlsDir: setting.text('', "Folder with the API's tls.crt and tls.key, in place of the generated ones"),
  consoleUrl: setting.origin('Where browsers reach the web console, if that is through a proxy or by a name'),
};

export const natsSettings = {
  natsUrl: setting.text('nats://127.0.0.1:4222', 'NATS servers, separated by commas'),
  natsReplicas: setting.wholeNumber('1', [1, 5], 'How many NATS servers hold each stream that is made'),
  natsStoreDir: setting.text('', "A folder on the disk of NATS's store, whose free space is then watched"),
  natsUser: setting.name('NATS user, whose credential is nats-password in place of nats-token'),
  natsCaFile: setting.text('', "File of the authorities of NATS's certificates; makes TLS required"),
};

const grpcTlsSettings = {
  grpcCertFile: setting.text('', 'Certificate with which gRPC is served over TLS'),
  grpcKeyFile: setting.text('', "That certificate's key"),
  grpcCaFile: setting.text('', "File of the authorities of other services' certificates; makes TLS required"),
};

const httpListen = (port: number) => setting.address(`127.0.0.1:${port}`, 'Address for health and metrics');
const grpcListen = (port: number) => setting.address(`127.0.0.1:${port}`, 'Address for gRPC');

export const controllerSettings = {
  ...commonSettings,
  ...clusterSettings,
  ...oversightSettings,
  ...controllerTuning,
  ...natsSettings,
  ...grpcTlsSettings,
  natsConfigFile: setting.text(
    '',
    "The NATS server's configuration, which the doctor reads for how it syncs",
  ),
  backupDir: backupTuning.backupDir,
  backupEvery: backupTuning.backupEvery,
  grpcListen: grpcListen(7400),
  httpListen: httpListen(7401),
  ...byProvider(
    (provider) =>
      setting.addresses(
        `127.0.0.1:${ACTUATORS[provider].port}`,
        `The ${actuatorName(provider)}'s gRPC addresses`,
      ),
    actuatorAddressKey,
  ),
};

export const actuatorSettings = <P extends Provider>(provider: P) => ({
  ...commonSettings,
  ...clusterSettings,
  ...oversightSettings,
  ...tuningOfActuator(provider),
  ...natsSettings,
  ...grpcTlsSettings,
  grpcListen: grpcListen(ACTUATORS[provider].port),
  httpListen: httpListen(ACTUATORS[provider].port + 1),
});

export const metricsSettings = {
  ...commonSettings,
  ...metricsTuning,
  backupDir: backupTuning.backupDir,
  backupEvery: backupTuning.backupEvery,
  ...natsSettings,
  ...grpcTlsSettings,
  grpcListen: grpcListen(7420),
  httpListen: httpListen(7421),
};

export const backupSettings = {
  ...commonSettings,
  ...backupTuning,
  natsUrl: natsSettings.natsUrl,
  httpListen: httpListen(7461),
};

export const autoscalerSettings = {
  ...commonSettings,
  ...clusterSettings,
  ...oversightSettings,
  ...autoscalerTuning,
  ...natsSettings,
  ...grpcTlsSettings,
  grpcListen: grpcListen(7440),
  httpListen: httpListen(7441),
  controller: setting.addresses('127.0.0.1:7400', "The machine-controller's gRPC addresses"),
};

export const apiSettings = {
  ...commonSettings,
  ...clusterSettings,
  ...oversightSettings,
  ...apiTuning,
  ...natsSettings,
  ...grpcTlsSettings,
  grpcListen: grpcListen(7450),
  httpListen: httpListen(7451),
  apiListen: setting.address('127.0.0.1:7452', 'Address for the Kubernetes API'),
  consoleListen: setting.address('127.0.0.1:7453', 'Address for the web console'),
  consoleTls: setting.boolean("Serve the web console over TLS, with the API's certificate"),
  controller: autoscalerSettings.controller,
};
