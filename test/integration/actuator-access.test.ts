// How both actuators reach their clouds: through a proxy, and only in the allowed accounts.
import { createServer } from 'node:http';
import { createProxy } from 'proxy';
import { describe, expect, onTestFinished, test } from 'vitest';
import { proxySettingsOf } from '../../libs/cloud-call/proxy-settings.js';
import { ErrorClass } from '../../libs/gen/drover/v1/cloud.js';
import { machineSet, startStack, until } from '../support/index.js';
import { startTlsFront } from '../support/tls-front.js';
import {
  CLOSED_PORT,
  errorOf,
  KEY_ID,
  SECRET_KEY,
  startActuator as startAws,
} from './aws-actuator.fixture.js';
import { SUBSCRIPTION, startActuator as startAzure } from './azure-actuator.fixture.js';

const PASSWORD = 'proxy-p@ssword';
const roleIn = (account) => ({
  credentials: `[default]
role_arn = arn:aws:iam::${account}:role/drover
source_profile = default
aws_access_key_id = ${KEY_ID}
aws_secret_access_key = ${SECRET_KEY}`,
});

/** `seen` has each request's method and target. */
async function startProxy() {
  const proxy = createProxy(createServer());
  const seen = [];
  proxy.authenticate = ({ method, url, headers }) => {
    seen.push(`${method} ${url}`);
    return headers['proxy-authorization'] === `Basic ${btoa(`drover:${PASSWORD}`)}`;
  };
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void proxy.close().closeAllConnections());
  const address = `127.0.0.1:${proxy.address().port}`;
  return { seen, address, url: `http://drover:${encodeURIComponent(PASSWORD)}@${address}` };
}

describe('a proxy', () => {
  test("carries AWS's login and calls over HTTPS, from the service's variables", async () => {
    const proxy = await startProxy();
    const front = await startTlsFront();
    const stack = await startStack({
      metrics: false,
      awsEndpoint: front.url,
      env: { HTTPS_PROXY: proxy.url.replace('http://', ''), NODE_EXTRA_CA_CERTS: front.caFile },
    });
    onTestFinished(stack.stop);
    stack.writeSecret('aws-cloud-credentials', roleIn('123456789012'));
    await stack.apply(machineSet('pool', { replicas: 1 }));
    await until('an instance', async () => (await front.cloud.liveInstances()).length === 1);
    expect(await front.cloud.requests({ action: 'AssumeRole' })).not.toEqual([]);
    expect(new Set(proxy.seen)).toEqual(new Set([`CONNECT ${new URL(front.url).host}`]));
    expect(front.connections()).toBeLessThanOrEqual(proxy.seen.length);
  });

  test('carries every call to an endpoint without TLS, unless NO_PROXY names it', async () => {
    const proxy = await startProxy();
    const aws = await startAws({}, { proxies: proxySettingsOf({ HTTP_PROXY: proxy.url }) });
    await aws.launched(2);
    expect(proxy.seen).toEqual((await aws.calls()).map(() => `POST ${aws.url}/`));

    const proxies = proxySettingsOf({ HTTP_PROXY: CLOSED_PORT, NO_PROXY: '.svc,127.0.0.0/8' });
    expect(await (await startAws({}, { proxies })).launched()).toHaveLength(1);
  });

  test("carries Azure's login and calls, unless NO_PROXY names them", async () => {
    const proxy = await startProxy();
    const azure = await startAzure({}, { proxies: proxySettingsOf({ HTTPS_PROXY: proxy.url }) });
    await azure.launched();
    expect(new Set(proxy.seen)).toEqual(new Set([`CONNECT ${new URL(azure.simulator.azureUrl).host}`]));
    expect(proxy.seen.length).toBeLessThan(azure.events.length);

    const proxies = proxySettingsOf({ HTTPS_PROXY: CLOSED_PORT, NO_PROXY: '127.0.0.1' });
    expect((await (await startAzure({}, { proxies })).launched()).id).toContain('virtualMachines');
  });

  test('that refuses is named without its password, and nothing was sent', async () => {
    const proxy = await startProxy();
    const proxies = proxySettingsOf({ HTTPS_PROXY: `http://drover:a-wrong-password@${proxy.address}` });
    const refusal = {
      code: 'EndpointUnreachable',
      message: `cannot reach the endpoint: the proxy ${proxy.address} refused a tunnel to 127.0.0.1 with HTTP 407`,
    };
    const azure = await startAzure({}, { proxies });
    expect(errorOf(await azure.resolve())).toMatchObject({ ...refusal, action: 'OpenIdConfiguration' });

    const aws = await startAws({}, { proxies });
    const request = await aws.resolved();
    aws.world.platform = { serviceEndpoints: [{ name: 'ec2', url: azure.simulator.azureUrl }] };
    expect(errorOf(await aws.launch(request), 'refused')).toMatchObject(refusal);
    expect(await azure.cloud.requests()).toEqual([]);
  });
});

describe('an account that is not listed', () => {
  const refused = { errorClass: ErrorClass.AUTH, code: 'AccountNotAllowed' };

  test('is refused on AWS before any call to EC2', async () => {
    const aws = await startAws({}, { allowedAccounts: ['111111111111', '123456789012'] });
    const request = await aws.resolved();
    const [instance] = await aws.launched();
    expect((await aws.calls()).filter((action) => action === 'GetCallerIdentity')).toHaveLength(1);

    aws.setSecret('aws-cloud-credentials', roleIn('999999999999'));
    expect(errorOf(await aws.launch(request, 1, 'b'), 'refused')).toMatchObject({
      ...refused,
      message:
        'the AWS account 999999999999 is not allowed: DROVER_AWS_ACCOUNTS lists only 111111111111, 123456789012',
    });
    expect(errorOf((await aws.terminate([instance]))[instance.id])).toMatchObject(refused);
    expect(await aws.calls()).toEqual(['AssumeRole', 'GetCallerIdentity']);
  });

  test('cannot slip through on AWS while STS is down', async () => {
    const aws = await startAws({}, { allowedAccounts: ['123456789012'] });
    await aws.cloud.addFault({ kind: 'error', service: 'sts', code: 'InternalFailure' });
    expect(errorOf(await aws.resolve()).action).toBe('GetCallerIdentity');
    expect(await aws.cloud.requests({ service: 'ec2' })).toEqual([]);
  });

  test("is refused on Azure, whether the secret or a VM's id names it", async () => {
    const allowedSubscriptions = [SUBSCRIPTION.toLowerCase()];
    const azure = await startAzure({}, { allowedSubscriptions });
    const instance = await azure.launched();
    await azure.cloud.clearRequests();

    azure.world.secret.azure_subscription_id = 'sub-2';
    expect(errorOf(await azure.resolve())).toMatchObject(refused);
    expect(await azure.cloud.requests()).toEqual([]);

    allowedSubscriptions[0] = 'sub-2';
    expect(await azure.terminated(instance)).toMatchObject({ $case: 'error', value: refused });
    expect((await azure.cloud.requests()).filter(({ action }) => /Delete|Update/.test(action))).toEqual([]);
  });
});
