import type { KubeNode } from '../../../libs/kube/objects.js';
import { canonicalProviderId } from '../../../libs/providers/provider-id.js';
import { MultiMap } from '../../../libs/util/multimap.js';
import type { ClusterView } from '../shell/cluster-view.js';

export function internalIpsOfNode(node: KubeNode | undefined): string[] {
  return (node?.status.addresses ?? []).flatMap(({ type, address }) =>
    type === 'InternalIP' ? address : [],
  );
}

/** Nodes by name, canonical provider id (P4) and address. */
export class NodeIndex implements ClusterView {
  readonly attached = true;
  watchingSince = 0;
  readonly #isFresh: () => boolean;
  readonly #byName = new Map<string, KubeNode>();
  readonly #byProviderId = new MultiMap<string, KubeNode>();
  readonly #byAddress = new MultiMap<string, KubeNode>();

  constructor(isFresh: () => boolean) {
    this.#isFresh = isFresh;
  }

  get fresh(): boolean {
    return this.#isFresh();
  }

  replace(before: KubeNode | undefined, after: KubeNode | undefined): void {
    if (before) {
      this.#byName.delete(before.metadata.name);
      this.#byProviderId.move(before, providerIdOf(before), undefined);
      for (const address of internalIpsOfNode(before)) this.#byAddress.move(before, address, undefined);
    }
    if (after) {
      this.#byName.set(after.metadata.name, after);
      this.#byProviderId.move(after, undefined, providerIdOf(after));
      for (const address of internalIpsOfNode(after)) this.#byAddress.move(after, undefined, address);
    }
  }

  nodes(): KubeNode[] {
    return [...this.#byName.values()];
  }

  node(name: string): KubeNode | undefined {
    return this.#byName.get(name);
  }

  withProviderId(providerId: string): KubeNode[] {
    return [...this.#byProviderId.get(canonicalProviderId(providerId))];
  }

  withInternalIp(address: string): KubeNode[] {
    return [...this.#byAddress.get(address)];
  }
}

function providerIdOf({ spec }: KubeNode): string | undefined {
  return spec.providerID ? canonicalProviderId(spec.providerID) : undefined;
}
