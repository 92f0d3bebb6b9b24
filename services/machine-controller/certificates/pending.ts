import { canonicalDnsName } from '../../../libs/model/machine/addresses.js';
import { MultiMap } from '../../../libs/util/multimap.js';
import { isPending, nodeNameOf, type Pkcs10, type Refusal, type SigningRequest } from './request.js';

export interface Pending {
  request: SigningRequest;
  createdAt: number;
  /** Parsed when the request is first looked at. A request's spec never changes. */
  asked?: Pkcs10 | Refusal;
  /** The reason that was logged last. */
  reason?: string;
  /** The Node that it would be approved for, if Drover were not observe-only. */
  withheldFor?: string;
  failures: number;
  /** Set after a failed call. */
  retryAt?: number;
}

/** The pending requests, and which of them need a look. A change finds its requests by the Node's name. */
export class PendingRequests {
  readonly #byUid = new Map<string, Pending>();
  readonly #byNode = new MultiMap<string, Pending>();
  readonly #due = new Set<Pending>();

  get anyDue(): boolean {
    return this.#due.size > 0;
  }

  all(): Pending[] {
    return [...this.#byUid.values()];
  }

  has(pending: Pending): boolean {
    return this.#byUid.get(pending.request.metadata.uid) === pending;
  }

  replace(before: SigningRequest | undefined, after: SigningRequest | undefined): void {
    const request = after && isPending(after) ? after : undefined;
    if (before && before.metadata.uid !== request?.metadata.uid) this.#remove(before.metadata.uid);
    if (!request) return;
    const { uid, creationTimestamp } = request.metadata;
    const pending = this.#byUid.get(uid) ?? {
      request,
      createdAt: Date.parse(creationTimestamp),
      failures: 0,
    };
    pending.request = request;
    this.#byUid.set(uid, pending);
    this.markDue(pending);
  }

  parsed(pending: Pending, asked: Pkcs10 | Refusal): void {
    pending.asked = asked;
    if (this.has(pending)) this.#byNode.move(pending, undefined, nodeKeyOf(pending));
  }

  markDue(pending: Pending): void {
    if (this.has(pending) && pending.retryAt === undefined) this.#due.add(pending);
  }

  markNode(name: string): void {
    for (const pending of this.#byNode.get(canonicalDnsName(name))) this.markDue(pending);
  }

  markRetries(now: number): void {
    for (const pending of this.#byUid.values()) {
      if (pending.retryAt === undefined || pending.retryAt > now) continue;
      pending.retryAt = undefined;
      this.markDue(pending);
    }
  }

  takeDue(most: number): Pending[] {
    const taken: Pending[] = [];
    for (const pending of this.#due) {
      this.#due.delete(pending);
      if (taken.push(pending) === most) break;
    }
    return taken;
  }

  #remove(uid: string): void {
    const pending = this.#byUid.get(uid);
    if (!pending) return;
    this.#byUid.delete(uid);
    this.#due.delete(pending);
    this.#byNode.move(pending, nodeKeyOf(pending), undefined);
  }
}

function nodeKeyOf({ asked }: Pending): string | undefined {
  return asked && 'commonName' in asked ? canonicalDnsName(nodeNameOf(asked)) : undefined;
}
