import { beforeEach, describe, expect, test } from 'vitest';
import { CLUSTER } from '../../../libs/model/cluster/state.js';
import { event } from '../../../libs/model/common/events.js';
import { machine } from '../../../test/support/manifests.js';
import { instance } from '../shell/story.fixture.js';
import { backlogEvents, backlogOf, isOverLimit } from './backlog.js';
import { decideCertificate } from './decide.js';
import { ASKED, CertificateStory, CLIENT, KUBEADM, NODE, SERVING } from './story.fixture.js';

const HOUR = 3_600_000;
const OPENSHIFT = {
  username: 'system:serviceaccount:openshift-machine-config-operator:node-bootstrapper',
  groups: [
    'system:serviceaccounts',
    'system:serviceaccounts:openshift-machine-config-operator',
    'system:authenticated',
  ],
};

let story = new CertificateStory();
let ref = CLUSTER;
beforeEach(() => {
  story = new CertificateStory();
  ref = story.boot('m');
});

const refusal = (text) => ({ reason: expect.stringContaining(text) });
const approval = (machine = ref) => ({ machine, node: NODE });

describe('a client request', () => {
  const decide = (spec = {}, asked = {}, afterMs = 0) =>
    decideCertificate(story.request({ ...CLIENT, ...spec }, afterMs), { ...ASKED, ...asked }, story.world);

  test('is approved for either bootstrapper, with or without key encipherment', () => {
    expect(decide(KUBEADM)).toEqual(approval());
    expect(decide({ ...OPENSHIFT, usages: ['key encipherment', ...CLIENT.usages] })).toEqual(approval());
  });

  test.each([
    [{ username: 'admin' }, {}, 'not a node bootstrapper'],
    [{ username: 'system:bootstrap:abc123:x' }, {}, 'not a node bootstrapper'],
    [{ username: OPENSHIFT.username }, {}, 'not a node bootstrapper'],
    [{ groups: ['system:bootstrappers', 'system:authenticated'] }, {}, 'not a node bootstrapper'],
    [{ ...OPENSHIFT, groups: [...OPENSHIFT.groups, 'x'] }, {}, 'not a node bootstrapper'],
    [{ usages: ['client auth'] }, {}, 'usages'],
    [{ usages: [...CLIENT.usages, 'server auth'] }, {}, 'usages'],
    [{ signerName: 'kubernetes.io/kube-apiserver-client' }, {}, 'signer'],
    [{}, { organizations: ['system:nodes', 'system:masters'] }, 'organization'],
    [{}, { commonName: NODE }, 'common name'],
    [{}, { commonName: 'system:node:' }, 'common name'],
    [{}, { commonName: 'system:node:other' }, 'no Machine has the InternalDNS address other'],
    [{}, { commonName: 'system:node:host-1' }, 'no Machine has'],
    [{}, { dnsNames: [NODE] }, 'no alternative names'],
    [{}, { ips: ['10.0.0.1'] }, 'no alternative names'],
  ])('stays pending with %j %j', (spec, asked, reason) => {
    expect(decide(spec, asked)).toEqual(refusal(reason));
  });

  test('is approved for the bare host name, as is the serving request, unless two Machines share it', () => {
    const bare = { ...ASKED, commonName: 'system:node:ip-1' };
    const approved = { machine: ref, node: 'ip-1' };
    expect(decide({}, bare)).toEqual(approved);

    const twin = story.boot('twin');
    const addresses = [{ type: 'InternalDNS', address: 'ip-1.elsewhere' }];
    story.commit(twin, [
      event('instanceObserved', { instance: instance('i-twin', 'RUNNING', { addresses }) }),
    ]);
    expect(decide({}, bare)).toEqual(refusal('share the InternalDNS address ip-1'));
    story.observe(twin, 'GONE');

    story.register('node-1', 'ip-1');
    story.commit(ref, [event('nodeLinked', { name: 'ip-1', uid: 'node-1' })]);
    const serving = story.request({ ...SERVING, username: bare.commonName });
    expect(decideCertificate(serving, { ...bare, dnsNames: ['ip-1'] }, story.world)).toEqual(approved);
  });

  test('must be made from 10 s before to 2 h after the Machine', () => {
    for (const ms of [-10_000, 2 * HOUR]) expect(decide({}, {}, ms)).toEqual(approval());
    for (const ms of [-10_001, 2 * HOUR + 1]) expect(decide({}, {}, ms)).toEqual(refusal('2 h after'));
  });

  test('has its two hours from the launch, however long the Machine waited for that', () => {
    story = new CertificateStory();
    ref = story.apply(machine('patient'));
    story.now += 5 * HOUR;
    story.seal([ref]);
    story.now += HOUR;
    story.provision(ref);
    story.observe(ref, 'RUNNING');
    for (const ms of [-HOUR, 2 * HOUR]) expect(decide({}, {}, ms)).toEqual(approval());
    for (const ms of [-2 * HOUR, 2 * HOUR + 1])
      expect(decide({}, {}, ms)).toEqual(refusal('after the launch'));
  });

  test('gets no new hours from a late take-over', () => {
    story = new CertificateStory();
    ref = story.apply(machine('moved'));
    story.now += 5 * HOUR;
    const addresses = [{ type: 'InternalDNS', address: NODE }];
    const found = instance('i-1', 'RUNNING', { launchId: '', addresses });
    story.commit(ref, [event('instanceTakenOver', { region: 'us-east-2', instance: found })]);
    expect(decide({}, {}, -3 * HOUR)).toEqual(approval());
    expect(decide()).toEqual(refusal('after the launch'));
  });

  test('stays pending if a Node has the name, however it is spelt', () => {
    const respelt = { commonName: 'system:node:IP-1.internal.' };
    expect(decide({}, respelt)).toEqual(approval());
    story.register();
    expect([decide(), decide({}, respelt)]).toEqual([refusal('exists already'), refusal('exists already')]);
  });

  test.each([
    ['being deleted', [event('deletionRequested', { cascade: 'CASCADE_BACKGROUND' })]],
    ['has failed', [event('machineFailed', { reason: 'x', message: 'y' })]],
    ['has had a Node', [event('nodeLinked', { name: 'other', uid: 'u' }), event('nodeLost', {})]],
  ])('stays pending for a Machine: %s', (reason, events) => {
    story.commit(ref, events);
    expect(decide()).toEqual(refusal(reason));
  });

  test("stays pending while two Machines share the name, until one's VM is gone", () => {
    const second = story.boot('n');
    expect(decide()).toEqual(refusal('m, n share'));
    story.observe(ref, 'GONE');
    expect(decide()).toEqual(approval(second));
  });

  test('stays pending on a stale view', () => {
    story.fresh = false;
    expect(decide()).toEqual(refusal('not fresh'));
  });
});

describe('a serving request', () => {
  const decide = (spec = {}, asked = {}) =>
    decideCertificate(
      story.request({ ...SERVING, ...spec }),
      { ...ASKED, dnsNames: [NODE], ...asked },
      story.world,
    );

  test("waits for the link, and is approved for any spelling of the Machine's addresses", () => {
    story.register();
    expect(decide()).toEqual(refusal(`no Machine has the Node ${NODE}`));
    story.link(ref);
    story.now += 1000 * HOUR;
    const ips = ['10.0.0.1', '2001:db8::1', '::ffff:cb00:7101'];
    expect(decide({}, { dnsNames: [NODE, 'HOST-1', 'one.example.'], ips })).toEqual(approval());
  });

  test.each([
    [{}, { dnsNames: [NODE, 'kubernetes.default'] }, 'does not have the address kubernetes.default'],
    [{}, { dnsNames: ['*.internal'] }, 'does not have'],
    [{}, { dnsNames: ['10.0.0.1'] }, 'does not have'],
    [{}, { ips: ['10.0.0.1', '10.0.0.10'] }, 'does not have the address 10.0.0.10'],
    [{}, { dnsNames: [] }, 'needs a DNS name'],
    [{}, { organizations: [] }, 'organization'],
    [{ username: 'system:node:other' }, {}, 'is not the Node'],
    [{ groups: ['system:authenticated'] }, {}, 'is not the Node'],
    [{ groups: ['system:nodes'] }, {}, 'is not the Node'],
    [{ usages: [...SERVING.usages, 'client auth'] }, {}, 'usages'],
  ])('stays pending with %j %j', (spec, asked, reason) => {
    story.link(ref);
    expect(decide(spec, asked)).toEqual(refusal(reason));
  });

  test('goes by the present Node where its name was reused', () => {
    story.link(ref);
    story.register('node-2');
    expect(decide()).toEqual(refusal('no Machine has'));
    const second = story.boot('n');
    story.link(second, 'node-2');
    expect(decide()).toEqual(approval(second));
  });
});

describe('the backlog', () => {
  test('counts the last hour, against the larger of Machines and Nodes plus 100', () => {
    const pending = [0, HOUR - 1, HOUR].map((age) => ({ createdAt: story.now - age }));
    expect(backlogOf(pending, story.world)).toEqual({ pending: 2, limit: 101 });
    for (const name of ['a', 'b']) story.register(name, name);
    expect(backlogOf([], story.world).limit).toBe(102);
    expect([102, 103].map((count) => isOverLimit({ pending: count, limit: 102 }))).toEqual([false, true]);
  });

  test('is committed when it changes, and is cleared when approval is off', () => {
    const record = (backlog) => story.commit(CLUSTER, backlogEvents(backlog, story.world)).length;
    const backlog = { pending: 0, limit: 101 };
    expect([undefined, backlog, backlog].map(record)).toEqual([0, 1, 0]);
    expect(story.fleet.cluster().certificates).toEqual(backlog);
    expect([undefined, undefined].map(record)).toEqual([1, 0]);
    expect(story.fleet.cluster().certificates).toBeUndefined();
  });
});
