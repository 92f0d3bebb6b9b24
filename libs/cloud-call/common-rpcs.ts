import type {
  ActuatorServiceImplementation,
  Blueprint,
  Capacity,
  Checklists,
  CheckRequest,
  ConfigureRequest,
  FindLaunchedRequest,
  InstanceRef,
  ListOfferingsRequest,
  Notices_Item,
  PartialRead,
  Resolved,
  RunningImage,
  Sighting,
  Sightings,
  TerminateRequest_Item,
  Termination,
} from '../gen/drover/v1/actuator.js';
import type { CloudError, Images, Instance } from '../gen/drover/v1/cloud.js';
import type { ListedOfferings } from '../gen/drover/v1/offerings.js';
import { required } from '../util/errors.js';
import type { CloudFailure } from './failure.js';
import { BACKGROUND, type WaitLimits } from './rpc-runner.js';
import { asError, type Reply, type RpcServer, result } from './rpc-server.js';
import { type SecretSource, secretExists } from './secrets.js';

/** One cloud's work for each RPC. Maps are by instance id. */
interface Operations<Target> {
  resolve(target: Target, blueprint: Blueprint): Promise<Resolved>;
  findLaunched(target: Target, request: FindLaunchedRequest): Promise<Instance[]>;
  describe(target: Target, instances: InstanceRef[]): Promise<Sighting[] | PartialRead>;
  list(target: Target, clusterIds: string[], onRequest?: boolean): Promise<Partial<Sightings>>;
  /** Whether a list that failed so may leave some instances readable by id. */
  mayBeOneZone?(failure: CloudFailure): boolean;
  listNotices?(target: Target, interruptions: boolean): Promise<Notices_Item[]>;
  listOfferings(target: Target, request: ListOfferingsRequest): Promise<ListedOfferings>;
  configure(target: Target, request: ConfigureRequest): Promise<Map<string, CloudError>>;
  terminate(
    target: Target,
    blueprint: Blueprint | undefined,
    items: TerminateRequest_Item[],
  ): Promise<Map<string, Termination>>;
  check(target: Target, request: CheckRequest): Promise<Checklists>;
  describeCapacity(target: Target, blueprint: Blueprint): Promise<Capacity>;
  describeImages(target: Target, blueprint: Blueprint, running: RunningImage[]): Promise<Images>;
}

/** The RPCs that every cloud answers in the same way. What a failed launch means is each cloud's own. */
export function commonRpcs<Target extends { secrets: SecretSource }>(
  { serve, report }: RpcServer<Target>,
  cloud: Operations<Target>,
  limits: { configure?: WaitLimits; terminate?: WaitLimits },
): Omit<ActuatorServiceImplementation, 'launch' | 'clear'> {
  return {
    resolve: ({ scope, blueprint, machines }, context) =>
      serve<Reply<'resolve'>>(
        { scope, context, objects: machines },
        async (target) => result('resolved', await cloud.resolve(target, required(blueprint, 'blueprint'))),
        asError,
      ),

    findLaunched: (request, context) =>
      serve<Reply<'findLaunched'>>(
        { scope: request.scope, context, objects: request.members },
        async (target) => result('found', { instances: await cloud.findLaunched(target, request) }),
        asError,
      ),

    describe: ({ scope, instances }, context) =>
      serve<Reply<'describe'>>(
        { scope, context, objects: instances.map(({ machine }) => machine) },
        async (target) => {
          const read = await cloud.describe(target, instances);
          return Array.isArray(read) ? result('seen', { sightings: read }) : result('partial', read);
        },
        asError,
      ),

    list: ({ scope, clusterIds, onRequest }, context) =>
      serve<Reply<'list'>>(
        { scope, context, objects: [] },
        async (target) => result('seen', await cloud.list(target, clusterIds, onRequest)),
        (failure) => ({ ...asError(failure), tryDescribe: cloud.mayBeOneZone?.(failure) }),
      ),

    listNotices: ({ scope, interruptions }, context) =>
      serve<Reply<'listNotices'>>(
        { scope, context, objects: [] },
        async (target) => result('notices', { items: await cloud.listNotices?.(target, interruptions) }),
        asError,
      ),

    listOfferings: (request, context) =>
      serve<Reply<'listOfferings'>>(
        { scope: request.scope, context, objects: [] },
        async (target) => result('listed', await cloud.listOfferings(target, request)),
        asError,
        BACKGROUND,
      ),

    findSecret: ({ scope }, context) =>
      serve<Reply<'findSecret'>>(
        { scope, context, objects: [] },
        async ({ secrets }) =>
          result('exists', await secretExists(secrets, required(scope?.account?.credentials, 'the secret'))),
        asError,
      ),

    configure: (request, context) =>
      serve<Reply<'configure'>>(
        { scope: request.scope, context, objects: request.items.map(({ machine }) => machine) },
        async (target) => ({ errors: Object.fromEntries(await cloud.configure(target, request)) }),
        ({ error }) => ({
          errors: Object.fromEntries(
            request.items.map(({ sighting }) => [sighting?.instance?.id ?? '', error]),
          ),
        }),
        limits.configure,
      ),

    terminate: ({ scope, blueprint, items }, context) =>
      serve<Reply<'terminate'>>(
        { scope, context, objects: items.map(({ instance }) => instance?.machine) },
        async (target) => {
          const results = await cloud.terminate(target, blueprint, items);
          report(
            [...results.values()].flatMap(({ result }) => (result?.$case === 'error' ? result.value : [])),
          );
          return { results: Object.fromEntries(results) };
        },
        (failure) => ({
          results: Object.fromEntries(
            items.map(({ instance }) => [instance?.instanceId ?? '', asError(failure)]),
          ),
        }),
        limits.terminate,
      ),

    check: (request, context) =>
      serve<Reply<'check'>>(
        { scope: request.scope, context, objects: [] },
        async (target) => result('checked', await cloud.check(target, request)),
        asError,
      ),

    describeImages: ({ scope, blueprint, machineSet, running }, context) =>
      serve<Reply<'describeImages'>>(
        { scope, context, objects: [machineSet] },
        async (target) =>
          result('images', await cloud.describeImages(target, required(blueprint, 'blueprint'), running)),
        asError,
      ),

    describeCapacity: ({ scope, blueprint, machineSet }, context) =>
      serve<Reply<'describeCapacity'>>(
        { scope, context, objects: [machineSet] },
        async (target) =>
          result('capacity', await cloud.describeCapacity(target, required(blueprint, 'blueprint'))),
        asError,
      ),
  };
}
