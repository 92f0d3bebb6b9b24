import { ServerError, type ServiceImplementation, Status } from 'nice-grpc';
import { replayUntil } from '../../../libs/checkpoints/read.js';
import { type StoredCommit, scanCommits } from '../../../libs/eventlog/commits.js';
import { ApplyOutcome, Cascade, type ControllerDefinition } from '../../../libs/gen/drover/v1/controller.js';
import { StatusError } from '../../../libs/kube/status.js';
import { versionBase } from '../../../libs/model/fleet/mode.js';
import { identify } from '../../../libs/resources/admission.js';
import { excessOfScale } from '../../../libs/resources/copies.js';
import { MAX_REPLICAS } from '../../../libs/resources/limits.js';
import { matches, parseSelector } from '../../../libs/resources/selector.js';
import { Past } from '../../../libs/runtime/past.js';
import { actorOf } from '../../../libs/service/grpc-server.js';
import { chunks } from '../../../libs/util/collections.js';
import { UserError } from '../../../libs/util/errors.js';
import { briefMachineView } from '../../../libs/views/machine.js';
import { objectView } from '../../../libs/views/object.js';
import { lineageSources } from '../archive/lineage.js';
import { callsAbout, interleave } from '../archive/timeline.js';
import { warningsOfSurplus } from '../machine-set/spared.js';
import { reasonToObserve } from '../observe-only/mode.js';
import type { CommandPorts } from '../shell/command-ports.js';
import type { World } from '../shell/decision.js';
import { askingForSecrets } from '../shell/secrets.js';
import { decideApply, decideDelete, decideScale } from './decide.js';
import { commitsAbout, eventEntries } from './history.js';
import {
  compareRefs,
  find,
  kindOf,
  label,
  normalize,
  notFound,
  parseJson,
  unavailable,
  unusedRef,
} from './requests.js';
import { revisionsOf } from './revisions.js';

const PAGE_SIZE = 200;

/** The gRPC face of the commands and queries. */
export function controllerService(ports: CommandPorts): ServiceImplementation<ControllerDefinition> {
  const { store, fleet, newId, bus, clock, upToDate } = ports;
  const past = new Past(fleet, replayUntil(bus, fleet), () => clock.now());
  const fleetAt = async (time: number | undefined, signal: AbortSignal) => {
    await upToDate();
    return time === undefined ? fleet : past.at(time, signal);
  };
  return {
    async apply({ objectJson, strict, dryRun }, context) {
      await upToDate();
      const applied = parseJson(objectJson);
      const identity = identify(applied);
      if ('errors' in identity) return { outcome: ApplyOutcome.REFUSED, errors: identity.errors };

      const { kind, namespace, name, generateName } = identity;
      const fresh = name
        ? { kind, namespace, name, uid: newId() }
        : unusedRef(ports, kind, namespace, generateName);
      const origin = { reason: 'apply', actor: actorOf(context), signal: context.signal };
      return askingForSecrets(ports.cloud, (hasSecret) => {
        const decide = (world: World) => decideApply(applied, fresh, strict, { ...world, hasSecret });
        return dryRun ? decide(store.world()) : store.change(fresh, origin, decide);
      }).catch(unavailable);
    },

    async scale({ machineSet, replicas }, context) {
      const ref = normalize(machineSet);
      if (replicas < 0 || replicas > MAX_REPLICAS)
        throw new UserError(`replicas must be from 0 to ${MAX_REPLICAS}`);
      await upToDate();
      return store
        .change(ref, { reason: 'scale', actor: actorOf(context), signal: context.signal }, (world) => {
          const target = find(fleet, ref);
          if (target.type !== 'machineSet')
            throw new UserError(`only a MachineSet can be scaled, not a ${ref.kind}`);
          if (target.state.deletion)
            throw new ServerError(Status.FAILED_PRECONDITION, `${label(ref)} is being deleted`);
          const excess = excessOfScale(target.state.spec, replicas);
          if (excess)
            throw new ServerError(Status.FAILED_PRECONDITION, `${label(ref)} cannot be scaled: ${excess}`);
          const events = decideScale(target.state, replicas);
          return {
            machineSet: target.state.ref,
            events,
            warnings: warningsOfSurplus(target.state, events, world),
          };
        })
        .catch(unavailable);
    },

    async delete({ object, cascade }, context) {
      const ref = normalize(object);
      if (cascade === Cascade.UNRECOGNIZED)
        throw new UserError('this Drover does not know that cascade policy');
      await upToDate();
      return store
        .change(ref, { reason: 'delete', actor: actorOf(context), signal: context.signal }, (world) => {
          const target = find(fleet, ref);
          return { object: target.state.ref, events: decideDelete(target, cascade, world) };
        })
        .catch((error: unknown) => {
          if (error instanceof StatusError) throw new ServerError(Status.FAILED_PRECONDITION, error.message);
          return unavailable(error);
        });
    },

    async get({ object, at }, { signal }) {
      const ref = normalize(object);
      const shown = await fleetAt(at, signal);
      return { objectJson: JSON.stringify(objectView(shown, find(shown, ref))) };
    },

    async *listObjects({ kind, namespace, labelSelector, at, refsOnly, brief }, { signal }) {
      const everywhere = namespace === '' || !kindOf(kind).namespaced;
      const selector = parseSelector(labelSelector);
      const shown = await fleetAt(at, signal);
      const aggregates = shown
        .all(kindOf(kind).kind)
        .filter(({ state }) => everywhere || state.ref.namespace === namespace)
        .sort((a, b) => compareRefs(a.state.ref, b.state.ref));
      if (refsOnly) {
        if (labelSelector) throw new UserError('refs_only takes no label selector');
        yield { refs: aggregates.map(({ state }) => state.ref) };
        return;
      }
      const viewsOf = (some: typeof aggregates) =>
        some
          .flatMap((each) =>
            brief && each.type === 'machine' ? briefMachineView(each.state) : (objectView(shown, each) ?? []),
          )
          .filter(({ metadata }) => matches(selector, metadata.labels ?? {}));
      // Only the present moves on between pages. The past is viewed while the client reads the page before.
      for (const some of at === undefined ? [aggregates] : chunks(aggregates, PAGE_SIZE))
        for (const page of chunks(viewsOf(some), PAGE_SIZE))
          yield { objectsJson: page.map((view) => JSON.stringify(view)) };
    },

    async getLogState() {
      await upToDate();
      return { version: versionBase(fleet) + fleet.position, observing: reasonToObserve(fleet) };
    },

    async *listRevisions({ machineSet }) {
      await upToDate();
      const { type, state } = find(fleet, normalize(machineSet));
      if (type !== 'machineSet')
        throw new UserError(`only a MachineSet has revisions, not a ${state.ref.kind}`);
      const commits: StoredCommit[] = [];
      for await (const stored of scanCommits(bus, state.ref)) commits.push(stored);
      const { time, sequence: compacted } = fleet.horizon;
      const retained = commits.filter(({ sequence }) => sequence > compacted && !fleet.isVoid(sequence));
      const revisions = await revisionsOf(state.ref, retained, { time, fleet: () => past.at(time) });
      yield* revisions.map((revision) => ({ revision }));
    },

    async *history({ object, withCalls }) {
      const ref = normalize(object);
      await upToDate();
      if (fleet.sequenceOf(ref) === 0) {
        if (fleet.horizon.sequence === 0) throw notFound(ref);
        const begins = new Date(fleet.horizon.time).toISOString();
        const message = `${label(ref)} not found in the retained history, which begins at ${begins}`;
        throw new ServerError(Status.NOT_FOUND, message);
      }
      const commits = await commitsAbout(ref, fleet, (name) => scanCommits(bus, name));
      const events = await eventEntries(ref, commits, lineageSources(bus, fleet));
      yield* withCalls ? interleave(events, await callsAbout(bus, ref, commits, events, fleet)) : events;
    },
  };
}
