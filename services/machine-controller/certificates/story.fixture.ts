import { event } from '../../../libs/model/common/events.js';
import { machine } from '../../../test/support/manifests.js';
import { NodeIndex } from '../cluster/node-index.js';
import { instance, Story } from '../shell/story.fixture.js';
import { CLIENT_SIGNER, SERVING_SIGNER } from './request.js';

export const NODE = 'ip-1.internal';

const ADDRESSES = [
  { type: 'InternalDNS', address: 'IP-1.Internal.' },
  { type: 'Hostname', address: 'host-1' },
  { type: 'ExternalDNS', address: 'one.example' },
  { type: 'InternalIP', address: '10.0.0.1' },
  { type: 'InternalIP', address: '2001:0DB8:0:0:0:0:0:1' },
  { type: 'ExternalIP', address: '203.0.113.1' },
];

export const KUBEADM = {
  username: 'system:bootstrap:abc123',
  groups: ['system:bootstrappers', 'system:bootstrappers:kubeadm:default-node-token', 'system:authenticated'],
};

export const CLIENT = { ...KUBEADM, signerName: CLIENT_SIGNER, usages: ['digital signature', 'client auth'] };

export const SERVING = {
  username: `system:node:${NODE}`,
  groups: ['system:nodes', 'system:authenticated'],
  signerName: SERVING_SIGNER,
  usages: ['digital signature', 'server auth'],
};

export const ASKED = {
  commonName: `system:node:${NODE}`,
  organizations: ['system:nodes'],
  dnsNames: [],
  ips: [],
};

export class CertificateStory extends Story {
  fresh = true;
  cluster = new NodeIndex(() => this.fresh);

  /** A running Machine whose addresses are those of NODE. */
  boot(name) {
    const ref = this.apply(machine(name));
    this.provision(ref, `i-${name}`);
    this.observe(ref, 'RUNNING');
    return ref;
  }

  observe(ref, lifecycle) {
    const observed = instance(`i-${ref.name}`, lifecycle, { addresses: ADDRESSES });
    this.commit(ref, [event('instanceObserved', { instance: observed })]);
  }

  register(uid = 'node-1', name = NODE) {
    this.cluster.replace(this.cluster.node(name), { metadata: { name, uid }, spec: {}, status: {} });
  }

  link(ref, uid = 'node-1') {
    this.register(uid);
    this.commit(ref, [event('nodeLinked', { name: NODE, uid })]);
  }

  request(spec, afterMs = 0, name = 'csr') {
    const creationTimestamp = new Date(this.now + afterMs).toISOString();
    return { metadata: { name, uid: name, resourceVersion: '1', creationTimestamp }, spec };
  }
}
