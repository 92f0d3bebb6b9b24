import { CLUSTER } from '../../../libs/model/cluster/state.js';
import { nodeEvents } from '../node/link.js';
import { Story } from '../shell/story.fixture.js';
import { onContact } from './decide.js';
import { NodeIndex } from './node-index.js';

/** A story with a cluster attached, whose Nodes the test puts in place. */
export class ClusterStory extends Story {
  fresh = true;
  cluster = new NodeIndex(() => this.fresh);
  #nodes = 0;

  constructor() {
    super();
    this.contact({ type: 'reached', uid: 'ours' });
    this.now += 3_600_000;
  }

  contact(news) {
    this.fresh = news.type === 'reached';
    this.commit(CLUSTER, onContact(news, this.fleet));
  }

  /** Adds a Node, or changes the one of that name. */
  putNode(name, { metadata = {}, spec = {}, status = {}, conditions = {} } = {}) {
    const before = this.cluster.node(name);
    const time = new Date(this.now).toISOString();
    const node = {
      metadata: {
        name,
        uid: `node-${++this.#nodes}`,
        resourceVersion: '7',
        creationTimestamp: time,
        ...before?.metadata,
        ...metadata,
      },
      spec: { ...before?.spec, ...spec },
      status: {
        ...before?.status,
        conditions: Object.entries({ Ready: 'True', ...conditions }).map(([type, value]) => ({
          type,
          status: value,
          lastTransitionTime: time,
        })),
        ...status,
      },
    };
    this.cluster.replace(before, node);
    return node;
  }

  removeNode(name) {
    this.cluster.replace(this.cluster.node(name), undefined);
  }

  sync(ref) {
    return this.commit(ref, nodeEvents(this.machine(ref), this.world));
  }

  /** Gives the Machine an instance, and a ready Node of its own name. */
  run(ref, options = {}) {
    const id = `i-${++this.#nodes}`;
    this.provision(ref, id);
    this.putNode(ref.name, { ...options, spec: { providerID: `aws:///${id}` } });
    this.sync(ref);
    return ref;
  }
}
