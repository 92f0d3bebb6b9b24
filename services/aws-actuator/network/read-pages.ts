import { callContext } from '../../../libs/cloud-call/call-context.js';
import { type Page, readAll } from '../sdk/look-up.js';
import { noneIfNotFound } from './handler.js';

/** Every item of every page. NotFound gives none. */
export async function readPages<P extends Page, Item>(
  send: (token: string | undefined) => Promise<P>,
  itemsOf: (page: P) => Item[] | undefined,
): Promise<Item[]> {
  const { failureReason } = callContext();
  return (await readAll({ failureReason, send, itemsOf }).catch(noneIfNotFound)) ?? [];
}
