// P5: no list of regions is built in, and endpoints can be overridden.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { DEMO_SUBSCRIPTION } from '../../cli/up/demo.js';
import { AZURE, CLOUDS, withClouds } from '../support/clouds.js';
import { sharedStack, untilMachines } from '../support/fleet.js';
import { awsProviderSpec, azureInfrastructure, infrastructure, machineSet, until } from '../support/index.js';
import { startSimulator } from '../support/simulator.js';

const stack = sharedStack(withClouds(CLOUDS, { metrics: false }));

/** A region that opened lately, and one that does not exist. */
const CASES = {
  aws: ['ap-southeast-3', 'xx-atlantis-9'].map((region) => [region, `${region}b`, `aws:///${region}b/i-`]),
  azure: ['indonesiacentral', 'atlantisnorth9'].map((region) => [
    region,
    '1',
    `azure:///subscriptions/${DEMO_SUBSCRIPTION}/resourceGroups/rg-test/`,
  ]),
};

describe.each(CLOUDS)('on $name', (cloud) => {
  const { actions } = cloud;

  it.each(CASES[cloud.name])(
    'launches in %s, with a request for that region',
    async (region, zone, idPrefix) => {
      const providerSpec = cloud.inRegion(region);
      await stack.apply(cloud.machineSet('pool', { providerSpec }));
      const [{ metadata, spec }] = await untilMachines(stack, 1);

      expect(spec.providerID).toMatch(idPrefix);
      expect(metadata.labels).toMatchObject({
        'machine.openshift.io/region': region,
        'machine.openshift.io/zone': zone,
      });
      expect(
        (await stack.cloud.requests({ action: actions.launch })).map((request) => request.region),
      ).toEqual([region]);
    },
  );
});

describe('on aws alone', () => {
  it("uses Infrastructure's serviceEndpoints, service by service", async () => {
    const custom = await startSimulator();
    onTestFinished(() => custom.stop());
    const region = 'xx-private-1';
    const providerSpec = awsProviderSpec({
      placement: { region },
      loadBalancers: [{ name: 'api', type: 'network' }],
    });
    const serviceEndpoints = ['ec2', 'elasticloadbalancing'].map((name) => ({ name, url: custom.url }));
    await stack.apply(infrastructure({ region, serviceEndpoints }), machineSet('pool', { providerSpec }));
    await untilMachines(stack, 1);
    await until(
      'a registration',
      async () => (await custom.control.requests({ action: 'RegisterTargets' })).length > 0,
    );

    expect(await custom.control.liveInstances()).toMatchObject([{ region }]);
    expect(await stack.cloud.requests({ region })).toEqual([]);
    await stack.scale('pool', 0);
    await untilMachines(stack, 0);
    expect(await custom.control.liveInstances()).toEqual([]);
  });
});

describe('on azure alone', () => {
  it("uses Infrastructure's armEndpoint, with a token for its cloudName", async () => {
    const scope = 'https://management.usgovcloudapi.net/.default';
    const custom = await startSimulator();
    onTestFinished(() => custom.stop());
    const bothCertificates = join(stack.dataDir, 'both.pem');
    writeFileSync(
      bothCertificates,
      [stack.caFile, custom.caFile].map((file) => readFileSync(file, 'utf8')).join('\n'),
    );
    await stack.terminate('azure-actuator');
    await stack.start('azure-actuator', { NODE_EXTRA_CA_CERTS: bothCertificates });

    const platform = { cloudName: 'AzureUSGovernmentCloud', armEndpoint: custom.azureUrl };
    await stack.apply(azureInfrastructure(platform), AZURE.machineSet('pool'));
    await untilMachines(stack, 1);
    expect(await custom.control.liveInstances()).toHaveLength(1);
    expect(await stack.cloud.requests({ service: 'compute' })).toEqual([]);
    expect(await stack.cloud.requests({ action: 'Token' })).toMatchObject([{ params: { scope } }]);
    await stack.scale('pool', 0);
    await untilMachines(stack, 0);
    expect(await custom.control.azureResources()).toEqual([]);
  });

  it('refuses Azure Stack Hub at admission', async () => {
    const platform = { cloudName: 'AzureStackCloud', armEndpoint: 'https://127.0.0.1:9' };
    await expect(stack.apply(azureInfrastructure(platform))).rejects.toThrow(
      'does not support Azure Stack Hub',
    );
  });
});
