// Wraps the services that write, so that each refusal is on record with who asked.
import { type CallContext, ServerError, type ServiceImplementation, Status } from 'nice-grpc';
import { type RecordRefusal, withoutQuotedValues } from '../../../libs/eventlog/refused-writes.js';
import { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { ApplyOutcome, type ControllerDefinition } from '../../../libs/gen/drover/v1/controller.js';
import type { ObjectsDefinition, Refusal } from '../../../libs/gen/drover/v1/objects.js';
import { API_RELAY } from '../../../libs/service/grpc-metadata.js';
import { actorOf } from '../../../libs/service/grpc-server.js';
import { UserError } from '../../../libs/util/errors.js';
import { textAt } from '../../../libs/util/json.js';

type Controller = ServiceImplementation<ControllerDefinition>;
type Objects = ServiceImplementation<ObjectsDefinition>;

const REFUSALS = [Status.INVALID_ARGUMENT, Status.NOT_FOUND, Status.FAILED_PRECONDITION];

interface Write<Request, Response> {
  verb: string;
  objectOf(request: Request): Partial<ObjectRef> | undefined;
  /** Undefined unless the answer is a refusal. */
  whyRefused?(response: Response, request: Request): string | undefined;
}

function recording<Request extends object, Response>(
  record: RecordRefusal,
  handle: (request: Request, context: CallContext) => Promise<Response>,
  { verb, objectOf, whyRefused }: Write<Request, Response>,
) {
  return async (request: Request, context: CallContext): Promise<Response> => {
    const actor = actorOf(context);
    if (actor === API_RELAY || ('dryRun' in request && request.dryRun)) return handle(request, context);
    const note = async (message: string | undefined) => {
      if (message !== undefined)
        await record({ actor, verb, object: ObjectRef.create(objectOf(request)), message });
    };
    const response = await handle(request, context).catch(async (error: unknown) => {
      if (error instanceof UserError) await note(withoutQuotedValues(error.message));
      else if (error instanceof ServerError && REFUSALS.includes(error.code)) await note(error.details);
      throw error;
    });
    await note(whyRefused?.(response, request));
    return response;
  };
}

export function withRecordedCommands(service: Controller, record: RecordRefusal): Controller {
  return {
    ...service,
    apply: recording(record, service.apply, {
      verb: 'apply',
      objectOf: ({ objectJson }) => objectIn(objectJson),
      whyRefused({ outcome, errors = [] }) {
        if (outcome !== ApplyOutcome.REFUSED) return undefined;
        const faults = errors.map(({ path = [], message }) =>
          [path.join('.'), message].filter(Boolean).join(': '),
        );
        return withoutQuotedValues(faults.join('; '));
      },
    }),
    scale: recording(record, service.scale, { verb: 'scale', objectOf: ({ machineSet }) => machineSet }),
    delete: recording(record, service.delete, { verb: 'delete', objectOf: ({ object }) => object }),
  };
}

export function withRecordedWrites(service: Objects, record: RecordRefusal): Objects {
  const whyRefused = ({ refusal }: { refusal?: Pick<Partial<Refusal>, 'message'> }) => refusal?.message;
  return {
    write: recording(record, service.write, {
      verb: 'write',
      objectOf: ({ object }) => object,
      whyRefused: ({ refusal }, { object }) =>
        refusal && withoutQuotedValues(refusal.message ?? '', object?.name),
    }),
    remove: recording(record, service.remove, {
      verb: 'delete',
      objectOf: ({ object }) => object,
      whyRefused,
    }),
    // The CLI asks this first, and sends no deletion if any would be refused.
    checkRemovals: recording(record, service.checkRemovals, {
      verb: 'delete',
      objectOf: ({ objects: [first, ...others] }) => (others.length > 0 ? { ...first, name: '' } : first),
      whyRefused({ refusals = [], refused = 0 }, { objects }) {
        if (refused === 0) return undefined;
        const share = objects.length > 1 ? `${refused} of ${objects.length} may not be deleted; ` : '';
        return `${share}${refusals[0]?.message}`;
      },
    }),
  };
}

function objectIn(json: string): Partial<ObjectRef> {
  try {
    const object: unknown = JSON.parse(json);
    const field = (name: string) => textAt(object, 'metadata', name);
    return { kind: textAt(object, 'kind'), namespace: field('namespace'), name: field('name') };
  } catch {
    return {};
  }
}
