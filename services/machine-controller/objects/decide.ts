// What each write of the Kubernetes API commits. A refusal is a thrown StatusError.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { type RemoveRequest, WriteMethod, type WriteRequest } from '../../../libs/gen/drover/v1/objects.js';
import { conflict, invalid, notFound, resourceLabel, StatusError } from '../../../libs/kube/status.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { evolveCommit, resourceOf } from '../../../libs/model/fleet/evolve.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import {
  asObject,
  LAST_APPLIED,
  lastApplied,
  serverSideIntentOf,
  withLastApplied,
} from '../../../libs/resources/apply.js';
import { excessOfScale } from '../../../libs/resources/copies.js';
import { MAX_REPLICAS } from '../../../libs/resources/limits.js';
import type { Manager, Writer } from '../../../libs/resources/managers/entries.js';
import { type Field, fieldOf, stepsOf } from '../../../libs/resources/managers/fields.js';
import type { Admission, AdmissionContext } from '../../../libs/resources/manifest.js';
import { withoutServerFields } from '../../../libs/resources/metadata.js';
import { scaleOf } from '../../../libs/resources/scale.js';
import { validateObject } from '../../../libs/resources/validate.js';
import { isAboutUnknownField } from '../../../libs/schema/report.js';
import {
  type Json,
  type JsonObject,
  jsonEqual,
  textAt,
  valueAt,
  withValueAt,
} from '../../../libs/util/json.js';
import { refsIn, resolves, servedView } from '../../../libs/views/served.js';
import { manifestOf } from '../commands/changes.js';
import { decideDelete, decideScale, decideWrite } from '../commands/decide.js';
import { warningsOfSurplus } from '../machine-set/spared.js';
import type { World } from '../shell/decision.js';
import { judge } from './findings.js';
import { managersBefore, recordManagers, writerOf } from './managers.js';
import { checkIdentity, checkPreconditions, checkUnchanged } from './preconditions.js';
import {
  withGuards,
  withHeldController,
  withHiddenOwners,
  withoutDerived,
  withReplicas,
} from './preserve.js';
import { documentOf, mergeApplied } from './requested.js';
import { checkEventsFit } from './size.js';

interface Write {
  request: WriteRequest;
  document: JsonObject;
  before: Aggregate | undefined;
  served: JsonObject | undefined;
  managers: Manager[];
  writer: Writer;
}

interface Change {
  object: ObjectRef;
  events: DomainEvent[];
  warnings: string[];
  asked: JsonObject;
}

/** `fresh` is the name written to, with the uid that the object gets if it is new. */
export function decideRequest(request: WriteRequest, body: Json, fresh: ObjectRef, world: World) {
  const { method, scale, force } = request;
  const before = world.fleet.get({ ...fresh, uid: '' });
  const current = resourceOf(before);
  if (current && method === WriteMethod.CREATE)
    throw new StatusError('AlreadyExists', `${resourceLabel(fresh)} already exists`, [], fresh.name);
  const mayCreate = method === WriteMethod.CREATE || (method === WriteMethod.APPLY && !scale);
  if (!current && (!mayCreate || request.expectedDigest)) throw notFound(fresh);

  const view = current && JSON.parse(JSON.stringify(servedView(world.fleet, before)));
  const served = view && withValueAt(view, ['metadata', 'resourceVersion'], request.resourceVersion);
  const document = documentOf(request, body, served && scale ? scaleOf(served) : served);
  checkIdentity(document, { ...fresh, name: request.object?.name ?? '' }, scale);
  if (current) checkPreconditions(request, document, current);

  const writer = writerOf(request, world.now);
  const managers = managersBefore(request, document, writer, current);
  const write = { request, document, before, served, managers, writer };
  const { object, events, warnings, asked } = scale
    ? changeScale(write, world)
    : changeObject(write, fresh, world);

  const after = resourceOf(foresee(before, object, events, world));
  const all = [
    ...events,
    ...(after ? recordManagers({ managers, writer, asked, force, before: current, after }) : []),
  ];
  checkEventsFit(all, object);
  const objectJson = JSON.stringify(servedView(world.fleet, foresee(before, object, all, world) ?? before));
  return { object, events: all, response: { warnings, created: !current, objectJson } };
}

export function decideRemoval({ cascade, expectedDigest }: RemoveRequest, ref: ObjectRef, world: World) {
  const before = world.fleet.get({ ...ref, uid: '' });
  const current = resourceOf(before);
  if (!before || !current) throw notFound(ref);
  checkUnchanged(current, ref.uid, expectedDigest);
  const events = decideDelete(before, cascade, world);
  const after = foresee(before, current.ref, events, world);
  return {
    events,
    response: { objectJson: JSON.stringify(servedView(world.fleet, after ?? before)), gone: !after },
  };
}

function foresee(before: Aggregate | undefined, object: ObjectRef, events: DomainEvent[], { now }: World) {
  return evolveCommit(before, {
    ...Commit.create({ object, time: now }),
    events: events.map((kind) => ({ kind })),
  }).after;
}

function changeObject(write: Write, fresh: ObjectRef, world: World): Change {
  const { document, writer, request } = write;
  const stored = manifestOf(write.before);
  const asked =
    writer.operation === 'Apply'
      ? withHeldController(serverSideIntentOf(document), stored ? asObject(stored) : {})
      : withoutServerFields(document);
  const whole = withValueAt(wholeOf(write, asked, world), ['metadata', 'namespace'], fresh.namespace);
  const removes = (path: string[]) => isRemoved(path, write, whole);
  const decision = decideWrite(
    document,
    (context) => admit(whole, { ...context, removes }),
    fresh,
    false,
    world,
  );
  const object = decision.object ?? fresh;
  return {
    object,
    events: decision.events,
    warnings: judge(object, decision, request.fieldValidation),
    asked,
  };
}

/** kubectl's record of the file would carry a pruned field, such as a private key, into the log. */
function admit(whole: JsonObject, context: AdmissionContext): Admission {
  const admission = validateObject(whole, context);
  const { manifest, warnings } = admission;
  return manifest && textAt(whole, ...LAST_APPLIED) && warnings.some(isAboutUnknownField)
    ? { ...admission, manifest: withLastApplied(manifest, lastApplied(manifest)) }
    : admission;
}

function wholeOf(write: Write, asked: JsonObject, { fleet }: World) {
  const { before, served, managers, writer } = write;
  const [manifest, current] = [manifestOf(before), resourceOf(before)];
  if (!manifest || !current || !served) return asked;
  const stored = asObject(manifest);
  const requested = writer.operation === 'Apply' ? mergeApplied(asked, stored, managers, writer) : asked;
  const hidden = current.owners.filter((owner) => !resolves(owner, current, refsIn(fleet)));
  const whole = withReplicas(withHiddenOwners(withoutDerived(requested, served, stored), hidden), stored);
  return isEdit(write) ? whole : withGuards(whole, stored);
}

/** A patch that names just what it means to change. Client-side apply sends one too, but it comes from a file. */
function isEdit({ request: { method, fieldManager }, document, served }: Write): boolean {
  const fromFile =
    fieldManager === 'kubectl-client-side-apply' ||
    textAt(document, ...LAST_APPLIED) !== textAt(served, ...LAST_APPLIED);
  return (method === WriteMethod.MERGE_PATCH || method === WriteMethod.JSON_PATCH) && !fromFile;
}

/** Of a field that `whole` leaves unset. Nobody owns a default, so a file that relied on one removes nothing. */
function isRemoved(path: string[], write: Write, whole: JsonObject): boolean {
  if (isEdit(write)) return true;
  const field = fieldOf(path.map((key) => `f:${key}`));
  return (
    valueAt(whole, ...path) === undefined && write.managers.some(({ fields }) => hasWithin(fields, field))
  );
}

const hasWithin = (fields: ReadonlySet<Field>, parent: Field) =>
  [...fields].some((field) => fieldOf(stepsOf(field).slice(0, stepsOf(parent).length)) === parent);

/** Go's clients leave a 0 out of a whole Scale. A misplaced count must not pass for one. */
function impliedZero({ apiVersion, kind, metadata, status, spec, ...unknown }: JsonObject): 0 | undefined {
  return jsonEqual(unknown, {}) && jsonEqual(spec ?? {}, {}) ? 0 : undefined;
}

function changeScale({ before, document, request }: Write, world: World): Change {
  if (before?.type !== 'machineSet') throw new StatusError('NotFound', 'only a MachineSet can be scaled');
  const set = before.state;
  const given = valueAt(document, 'spec', 'replicas');
  const replicas =
    given ?? (request.method === WriteMethod.REPLACE ? impliedZero(document) : set.spec.replicas);
  if (typeof replicas !== 'number' || !Number.isInteger(replicas) || replicas < 0 || replicas > MAX_REPLICAS)
    throw invalid(set.ref, [
      { field: 'spec.replicas', message: `must be a whole number from 0 to ${MAX_REPLICAS}` },
    ]);
  if (set.deletion) throw conflict(set.ref, 'it is being deleted');
  const excess = excessOfScale(set.spec, replicas);
  if (excess) throw invalid(set.ref, [{ field: 'spec.replicas', message: excess }]);
  const events = decideScale(set, replicas);
  return {
    object: set.ref,
    events,
    warnings: warningsOfSurplus(set, events, world),
    asked: { spec: { replicas } },
  };
}
