import 'reflect-metadata';
import { Pkcs10CertificateRequestGenerator, SubjectAlternativeNameExtension } from '@peculiar/x509';
import { apiPath, tolerate } from '../../../libs/kube/api.js';
import { stableHex } from '../core/environment.js';
import type { AgentParts } from './node-agent.js';
import type { LiveKubelet, Roster } from './roster.js';
import type { NodeFacts } from './vm.js';

const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
const RBAC = 'rbac.authorization.k8s.io';
const ECDSA = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const NODES = 'system:nodes';
/** OpenShift's. The API server adds a service account's groups. */
const BOOTSTRAPPER = 'system:serviceaccount:openshift-machine-config-operator:node-bootstrapper';

/** Asks for a kubelet's client certificate and then for its serving one, each under the identity that a real one has. */
export class CertificateAgent {
  readonly #parts: AgentParts;
  readonly #roster: Roster;
  #isBound = false;

  constructor(parts: AgentParts, roster: Roster) {
    this.#parts = parts;
    this.#roster = roster;
  }

  /** Gives whether the kubelet may register its Node. */
  step(kubelet: LiveKubelet): boolean {
    const { id, needs, registered } = kubelet;
    if (needs === 'client' || (needs && registered))
      this.#parts.attempt(`certificate/${id}`, () => this.#ask(kubelet));
    return needs !== 'client';
  }

  async #ask({ id, needs, facts }: LiveKubelet): Promise<void> {
    const { api } = this.#parts;
    const name = `csr-${stableHex(10, `${id}/${needs}`)}`;
    const request = await api
      .request<{ status?: { certificate?: string } }>('GET', REQUESTS + apiPath`/${name}`)
      .catch(tolerate(404));
    const isClient = needs === 'client';
    if (request?.status?.certificate) this.#roster.update(id, { needs: isClient ? 'serving' : undefined });
    if (request) return;

    const vm = facts();
    const user = `system:node:${vm.name}`;
    const spec = {
      signerName: `kubernetes.io/${isClient ? 'kube-apiserver-client-kubelet' : 'kubelet-serving'}`,
      usages: ['digital signature', isClient ? 'client auth' : 'server auth'],
      request: btoa(await pkcs10(user, isClient ? [] : vm.addresses)),
    };
    if (isClient) await this.#bindBootstrapper();
    const as = isClient ? { user: BOOTSTRAPPER } : { user, groups: [NODES] };
    await api.request('POST', REQUESTS, { body: { metadata: { name }, spec }, as });
  }

  /** As the cluster's installer would have. */
  async #bindBootstrapper(): Promise<void> {
    if (this.#isBound) return;
    const body = {
      metadata: { name: 'simulated-node-bootstrapper' },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'system:node-bootstrapper' },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: BOOTSTRAPPER }],
    };
    await this.#parts.api
      .request('POST', `/apis/${RBAC}/v1/clusterrolebindings`, { body })
      .catch(tolerate(409));
    this.#isBound = true;
  }
}

/** The key is thrown away, since the simulator goes on under its own credentials. */
async function pkcs10(user: string, addresses: NodeFacts['addresses']): Promise<string> {
  const types = new Map(
    addresses.map(({ type, address }) => [address, type.endsWith('IP') ? 'ip' : 'dns'] as const),
  );
  const names = [...types].map(([value, type]) => ({ type, value }));
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: [{ O: [NODES] }, { CN: [user] }],
    keys: await crypto.subtle.generateKey(ECDSA, false, ['sign', 'verify']),
    signingAlgorithm: ECDSA,
    extensions: names.length > 0 ? [new SubjectAlternativeNameExtension(names)] : [],
  });
  return `${request.toString('pem')}\n`;
}
