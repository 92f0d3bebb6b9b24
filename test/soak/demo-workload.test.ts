import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { openKubeApi } from '../../libs/kube/api.js';
import { connectController } from '../support/commands.js';
import { untilMachines } from '../support/fleet.js';
import { ROOT } from '../support/processes.js';
import { until } from '../support/until.js';
import { launchUp, tempDirForTest } from '../support/up.js';

test("the demo's workload makes the spot set grow to five and shrink again, and consolidation halves the Azure Nodes", {
  timeout: 420_000,
}, async () => {
  const dataDir = tempDirForTest();
  const endpoints = await launchUp(dataDir, [
    '--demo',
    '--pending-requeue',
    '1s',
    '--scan-interval',
    '1s',
  ]).ready();
  const fleet = connectController(endpoints.controller, dataDir);
  onTestFinished(fleet.close);
  await untilMachines(fleet, 7, 'Running', 90_000);
  const api = await openKubeApi(endpoints.clusterKubeconfig, 10_000);
  const jobs = '/apis/batch/v1/namespaces/default/jobs';
  await api.request('POST', jobs, {
    body: parse(readFileSync(join(ROOT, 'deploy/demo-workload.yaml'), 'utf8')),
  });

  await until(
    'its ten pods to run',
    async () => (await api.request('GET', `${jobs}/demo-burst`)).status.ready === 10,
    { timeoutMs: 60_000 },
  );
  await untilMachines(fleet, 10, 'Running');
  const sizesOnAzure = async () =>
    (await fleet.list('Machine')).flatMap(({ spec }) => spec.providerSpec.value.vmSize ?? []).join();
  await until('two small Nodes', async () => /^Standard_D2\w+,Standard_D2\w+$/.test(await sizesOnAzure()), {
    timeoutMs: 240_000,
    intervalMs: 1000,
  });
  await untilMachines(fleet, 7, 'Running', 180_000);
  const resizes = (await fleet.history('MachineSet', 'demo-spot-us-east-2b')).filter(
    ({ type }) => type === 'ReplicasChanged',
  );
  expect(resizes.at(-1)).toMatchObject({ actor: 'autoscaler', summary: 'replicas set to 2' });
});
