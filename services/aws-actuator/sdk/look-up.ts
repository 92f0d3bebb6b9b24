import type { MetadataBearer } from '@smithy/types';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { CloudFailure, fault } from '../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { diagnose } from './diagnosis.js';

export const MAX_FILTER_VALUES = 200;

/** EC2 has the first, the load balancer APIs the second. */
export interface Page extends MetadataBearer {
  NextToken?: string | undefined;
  NextMarker?: string | undefined;
}

interface Read<P extends Page, Item> {
  failureReason: string;
  send(token: string | undefined): Promise<P>;
  itemsOf(page: P): Item[] | undefined;
}

interface Missing {
  /** INVALID unless given. */
  errorClass?: ErrorClass;
  code: string;
  message: string;
  lacksNetwork?: boolean;
}

const tokenOf = (page: Page) => page.NextToken || page.NextMarker || undefined;

/**
 * Reads every page; an empty one may still have a successor. With `missing`, a read that ends with
 * nothing makes its last call a failure, so that it is counted like any other.
 */
export async function readAll<P extends Page, Item>(
  { failureReason, send, itemsOf }: Read<P, Item>,
  missing?: Missing,
): Promise<Item[]> {
  let items: Item[] = [];
  const tokens = new Set<string>();
  const judge = (output: unknown) => {
    const page = output as P;
    const token = tokenOf(page);
    if (token && tokens.has(token)) {
      return fault(ErrorClass.TRANSIENT, 'EndlessPages', 'the endpoint gave the same page token twice');
    }
    const foundNothing = !token && items.length === 0 && !itemsOf(page)?.length;
    if (!missing || !foundNothing) return undefined;
    const error = { errorClass: ErrorClass.INVALID, ...missing };
    return new CloudFailure({ ...error, diagnosis: diagnose(error) });
  };

  let token: string | undefined;
  do {
    const page = await inStep({ failureReason, judge }, () => send(token));
    items = items.concat(itemsOf(page) ?? []);
    token = tokenOf(page);
    if (token) tokens.add(token);
  } while (token);
  return items;
}

/** A read that must match something. */
export async function lookUp<P extends Page, Item>(
  read: Read<P, Item> & { missing: Missing },
): Promise<[Item, ...Item[]]> {
  return (await readAll(read, read.missing)) as [Item, ...Item[]];
}

/** Makes a filter value match only itself. */
export function literal(value: string): string {
  return value.replace(/[\\*?]/g, '\\$&');
}
