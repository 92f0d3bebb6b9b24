import { apiPath, type KubeApi, tolerate } from '../../../libs/kube/api.js';
import { Informer } from '../../../libs/kube/informer.js';
import type { Node } from '../../../libs/kube/scheduling.js';
import { stableHex } from '../core/environment.js';
import type { World } from '../core/world.js';
import type { Attempt } from './attempts.js';
import { bootStatus, conditionsToPost, csiNodeOf, devicesOf, newNode } from './node.js';
import type { LiveKubelet, Roster } from './roster.js';

const NODES = '/api/v1/nodes';
const CSI_NODES = '/apis/storage.k8s.io/v1/csinodes';
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const LEASE_SECONDS = 40;

export const STRATEGIC_MERGE = 'application/strategic-merge-patch+json';

export interface AgentParts extends Pick<World, 'clock' | 'config'> {
  api: KubeApi;
  attempt: Attempt;
  onFailure(error: unknown): void;
}

/** Registers the kubelets' Nodes, and keeps their leases and conditions. */
export class NodeAgent {
  readonly nodes: Informer<Node>;
  readonly #parts: AgentParts;
  readonly #roster: Roster;
  /** When each Node's lease was last renewed. */
  readonly #renewed = new Map<string, number>();

  constructor(parts: AgentParts, roster: Roster) {
    this.#parts = parts;
    this.#roster = roster;
    this.nodes = new Informer<Node>(parts.api, {
      path: NODES,
      trim: ({ metadata: { name, uid, resourceVersion, creationTimestamp }, status }) => ({
        metadata: { name, uid, resourceVersion, creationTimestamp },
        spec: {},
        status: { conditions: status.conditions, capacity: status.capacity },
      }),
      onChange: (before, after) => {
        if (before && !after) this.#renewed.delete(before.metadata.name);
      },
      onFailure: parts.onFailure,
    });
  }

  /** Gives the name of the kubelet's Node, if it has one. */
  step(kubelet: LiveKubelet): string | undefined {
    const { attempt, clock, config } = this.#parts;
    const { id, boot, registered, reclaimAt, withoutHandler } = kubelet;
    // Once for each boot, so a Node that is deleted stays so.
    if (registered?.boot !== boot) {
      attempt(`register/${id}`, () => this.#register(kubelet));
      return undefined;
    }
    const name = registered.nodeName;
    const node = this.nodes.get(name);
    if (!node) return undefined;

    const now = clock.now();
    if (now - (this.#renewed.get(name) ?? 0) >= config.leaseMs)
      attempt(`lease/${id}`, () => this.#renew(node));
    const { devices = {} } = registered;
    if (Object.keys(devices).some((each) => !node.status.capacity?.[each]) && this.#hasDriver(kubelet))
      attempt(`devices/${id}`, () =>
        this.#patchStatus(name, { status: { capacity: devices, allocatable: devices } }),
      );
    const conditions = conditionsToPost(node, reclaimAt !== undefined && !withoutHandler, now);
    if (conditions.length > 0 && now >= (registered.networkAt ?? 0)) {
      const patch = { metadata: { resourceVersion: node.metadata.resourceVersion }, status: { conditions } };
      attempt(`status/${id}`, () => this.#patchStatus(name, patch).catch(tolerate(404, 409)));
    }
    return name;
  }

  async #register(kubelet: LiveKubelet): Promise<void> {
    const { id, boot, imageId, facts } = kubelet;
    const { api, clock, config } = this.#parts;
    const whole = facts();
    const image = config.nodeImages[imageId] ?? {};
    const { system = whole.system, taints, volumeLimits } = image;
    const devices = devicesOf(whole, image);
    const vm = { ...whole, system, taints, devices: this.#hasDriver(kubelet) ? devices : {} };
    // First, since the scheduler takes a Node without one for having no limit.
    if (volumeLimits)
      await api.request('POST', CSI_NODES, { body: csiNodeOf(vm.name, volumeLimits) }).catch(tolerate(409));
    const body = newNode(vm, config.nodeProviderId, clock.now(), config.networkMs === 0);
    const created = await api.request<Node>('POST', NODES, { body }).catch(tolerate(409));
    // After a reboot, or with the name of an earlier VM, a kubelet takes over the Node that is there.
    if (!created) await this.#patchStatus(vm.name, { status: bootStatus(vm, clock.now()) });
    if (created && volumeLimits) {
      const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name: vm.name, uid: created.metadata.uid }];
      await api.request('PATCH', CSI_NODES + apiPath`/${vm.name}`, {
        body: { metadata: { ownerReferences } },
      });
    }
    const networkAt = clock.now() + config.networkMs;
    this.#roster.update(id, { registered: { boot, nodeName: vm.name, devices, networkAt } });
  }

  #hasDriver({ boot, imageId }: LiveKubelet): boolean {
    const { clock, config } = this.#parts;
    return (
      clock.now() >= boot + config.bootMs + (config.nodeImages[imageId]?.devicesMs ?? config.gpuDriverMs)
    );
  }

  #patchStatus(name: string, body: object): Promise<unknown> {
    const path = apiPath`/api/v1/nodes/${name}/status`;
    return this.#parts.api.request('PATCH', path, { body, contentType: STRATEGIC_MERGE });
  }

  async #renew({ metadata: { name, uid } }: Node): Promise<void> {
    const { api, clock, config } = this.#parts;
    const now = clock.now();
    const renewTime = new Date(now).toISOString().replace('Z', '000Z');
    const body = {
      metadata: { name, ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid }] },
      spec: { holderIdentity: name, leaseDurationSeconds: LEASE_SECONDS, renewTime },
    };
    const renewed = await api.request('PATCH', LEASES + apiPath`/${name}`, { body }).catch(tolerate(404));
    if (!renewed) await api.request('POST', LEASES, { body });
    // Each Node has its own beat, so that those which boot together do not renew together.
    const offset = Number.parseInt(stableHex(8, name), 16);
    if (this.nodes.get(name)) this.#renewed.set(name, now - ((now + offset) % config.leaseMs));
  }
}
