import { AzureError } from '../model/errors.js';
import { TYPES } from '../model/ids.js';
import { type Answer, type Context, type Route, resultUrl, retryAfter } from './route.js';
import { isoTime } from './vm-json.js';

const route = (provider: string, folder: string): Route => ({
  action: 'Operations.Get',
  method: 'GET',
  type: `${provider}/locations/${folder}`,
  path: `/providers/${provider}/locations/{location}/${folder}/{name}`,
  run: (context) => poll(context, folder === 'operationResults' || context.url.searchParams.has('monitor')),
});

export const OPERATION_ROUTES: Route[] = [
  { ...route('Microsoft.Compute', 'operations'), policy: 'GetOperation' },
  route('Microsoft.Compute', 'DiskOperations'),
  route('Microsoft.Network', 'operations'),
  route('Microsoft.Network', 'operationResults'),
  {
    action: 'Operations.Get',
    method: 'GET',
    type: TYPES.group,
    path: '/operationresults/{name}',
    run: (context) => poll(context, true),
  },
];

/** `byLocation` tells the outcome by the HTTP status, as a Location URL does. */
function poll(context: Context, byLocation: boolean): Answer {
  const { cloud, ref } = context;
  const operation = cloud.operations.get(ref.name);
  if (!operation) throw new AzureError('NotFound', `The operation '${ref.name}' was not found.`);
  const { id, status, failure, startedAt, dueAt } = operation;
  const running = status === 'InProgress';
  if (byLocation) {
    if (running)
      return { status: 202, headers: { ...retryAfter(context), location: resultUrl(context, operation) } };
    if (failure) throw new AzureError(failure.code, failure.message);
    return {};
  }
  const times = { startTime: isoTime(startedAt), endTime: running ? undefined : isoTime(dueAt), name: id };
  const body = { ...(ref.type.startsWith('Microsoft.Compute') && times), status };
  return running ? { headers: retryAfter(context), body } : { body: { ...body, error: failure } };
}
