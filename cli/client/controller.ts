import { userInfo } from 'node:os';
import { ClientError, type CompatServiceDefinition, Status } from 'nice-grpc';
import { ControllerDefinition } from '../../libs/gen/drover/v1/controller.js';
import { type FieldTerm, matchesFields } from '../../libs/resources/field-selector.js';
import type { KindName } from '../../libs/resources/kinds.js';
import { readCredential, resolveDataDir } from '../../libs/service/data-dir.js';
import { connectGrpc, type GrpcConnection, PeerUnreachable } from '../../libs/service/grpc-client.js';
import { parseHostPort, splitAddresses } from '../../libs/service/settings.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { readEndpoints } from '../endpoints.js';
import type { GlobalOptions } from '../options.js';
import type { Ref, ServedObject } from './served.js';

export type Controller = GrpcConnection<typeof ControllerDefinition>['client'];

const DEADLINE_MS = 60_000;
/** Long enough for a controller that is being restarted. */
const CONNECT_MS = 5000;
const REFUSALS = [Status.INVALID_ARGUMENT, Status.NOT_FOUND, Status.FAILED_PRECONDITION];

export function withController(
  options: GlobalOptions,
  work: (controller: Controller) => Promise<void>,
): Promise<void> {
  return withService(ControllerDefinition, options, work);
}

/** Runs the work against one of the controller's services, and words any failure of the connection for the user. */
export async function withService<Definition extends CompatServiceDefinition, Result>(
  definition: Definition,
  options: GlobalOptions,
  work: (client: GrpcConnection<Definition>['client']) => Promise<Result>,
): Promise<Result> {
  const dataDir = resolveDataDir(options.dataDir);
  const address = options.controller || process.env.DROVER_CONTROLLER || readEndpoints(dataDir)?.controller;
  if (!address) {
    throw new UserError(`Drover is not running on the data folder ${dataDir}; start it with "drover up"`);
  }
  if (!splitAddresses(address).every(parseHostPort))
    throw new UserError(`the controller's address must be HOST:PORT, not "${address}"`);

  const token = readCredential(dataDir, 'grpc-token');
  const caFile = process.env.DROVER_GRPC_CA_FILE;
  const peer = { address, caFile, token, actor: osUser(), deadlineMs: DEADLINE_MS, connectMs: CONNECT_MS };
  const connection = connectGrpc(definition, peer);
  try {
    return await work(connection.client);
  } catch (error) {
    if (!hasStatus(error, Status.UNAUTHENTICATED)) throw new UserError(describeFailure(error));
    throw new UserError(`the controller at ${address} refused the token in ${dataDir}; is --data-dir right?`);
  } finally {
    connection.close();
  }
}

export function osUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container often runs under a uid that has no name.
    return process.env.USER || `uid-${process.getuid?.()}`;
  }
}

function hasStatus(error: unknown, ...codes: Status[]): error is ClientError {
  return error instanceof ClientError && codes.includes(error.code);
}

export const isNotFound = (error: unknown): boolean => hasStatus(error, Status.NOT_FOUND);

/** The controller said no to one object, so the command can go on with the next. */
export const isRefusal = (error: unknown): boolean => hasStatus(error, ...REFUSALS);

export const isOutage = (error: unknown): boolean =>
  error instanceof PeerUnreachable ||
  hasStatus(error, Status.UNAVAILABLE, Status.DEADLINE_EXCEEDED, Status.CANCELLED);

export function describeFailure(error: unknown): string {
  if (error instanceof PeerUnreachable)
    return `Drover is not running, or cannot be reached: ${error.message}`;
  if (!(error instanceof ClientError)) return messageOf(error);
  return isRefusal(error) ? error.details : `the controller did not finish the request: ${error.details}`;
}

export async function getObject(controller: Controller, object: Ref): Promise<ServedObject | undefined> {
  try {
    return JSON.parse((await controller.get({ object })).objectJson);
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

export interface ListQuery {
  kind: KindName;
  /** Empty for all. */
  namespace: string;
  labelSelector?: string;
  fields?: FieldTerm[];
}

export async function listObjects(
  controller: Controller,
  { fields = [], ...query }: ListQuery,
  signal?: AbortSignal,
): Promise<ServedObject[]> {
  const objects: ServedObject[] = [];
  for await (const page of controller.listObjects(query, { signal })) {
    for (const text of page.objectsJson) objects.push(JSON.parse(text));
  }
  return objects.filter((object) => matchesFields(fields, object));
}
