import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { HttpResponse } from '@smithy/types';

const REQUEST_ID_HEADER = 'x-amzn-requestid';
/** The root element and the request id are at a body's start or its end. */
const EDGE_BYTES = 1024;
/** A REST action with no result may come with no body. */
const RETURNS_NOTHING = new Set(['ChangeTagsForResource']);

/**
 * Mends two things before the SDK parses a reply. The SDK takes the request id from a header alone.
 * And it takes any 200 for a success, so that a proxy's empty page would read as "no instances".
 */
export async function inspectReply(response: HttpResponse, action: string, isJson = false): Promise<void> {
  const body = await buffer(response.body as Readable);
  response.body = body;
  const start = body.subarray(0, EDGE_BYTES).toString();
  const end = body.subarray(-EDGE_BYTES).toString();

  const [, idInBody] = /<requestId>\s*([\w-]{1,100})\s*</i.exec(start + end) ?? [];
  const requestId = response.headers[REQUEST_ID_HEADER] ?? idInBody;
  if (requestId) response.headers[REQUEST_ID_HEADER] = requestId;

  const isWhole = isJson ? /\}\s*$/.test(end) : /<\/\w+Response>\s*$|<\w+Response\b[^<>]*\/>\s*$/.test(end);
  const isRightlyEmpty = body.length === 0 && RETURNS_NOTHING.has(action);
  if (response.statusCode < 300 && !isWhole && !isRightlyEmpty) {
    const $metadata = { httpStatusCode: response.statusCode, requestId };
    throw Object.assign(new Error('not an AWS response'), { $metadata });
  }
}
