import { Annotation, Label } from '../schema/well-known.js';
import { type JsonObject, listAt, objectAt, type Path, textAt, valueAt } from '../util/json.js';
import type { KindName } from './kinds.js';

export interface Column {
  name: string;
  /** Shown only with `-o wide`. */
  wide: boolean;
  /** Empty where the object has no such field. */
  cell(object: JsonObject, now: number): string;
}

function column(name: string, ...path: Path): Column {
  return { name, wide: false, cell: (object) => String(valueAt(object, ...path) ?? '') };
}

const wide = (name: string, ...path: Path): Column => ({ ...column(name, ...path), wide: true });

function lengthOf(name: string, ...path: Path): Column {
  return { name, wide: false, cell: (object) => String(listAt(object, ...path).length) };
}

const NAME = column('Name', 'metadata', 'name');
const AGE: Column = {
  name: 'Age',
  wide: false,
  cell: (object, now) => formatAge(now - Date.parse(textAt(object, 'metadata', 'creationTimestamp'))),
};

const ALLOWED: Column = {
  name: 'Allowed',
  wide: false,
  cell: (object) => (object.status ? String(valueAt(object, 'status', 'disruptionsAllowed') ?? 'any') : ''),
};
const ALLOWED_BY_REASON: Column = {
  name: 'By Reason',
  wide: true,
  cell: (object) =>
    Object.entries(objectAt(object, 'status', 'allowedByReason'))
      .map(([reason, room]) => `${reason}=${room}`)
      .join(','),
};

/** OpenShift's printer columns, and after them Drover's own wide ones. */
export const COLUMNS: Record<KindName, Column[]> = {
  Machine: [
    NAME,
    column('Phase', 'status', 'phase'),
    column('Type', 'metadata', 'labels', Label.instanceType),
    column('Region', 'metadata', 'labels', Label.region),
    column('Zone', 'metadata', 'labels', Label.zone),
    AGE,
    wide('Node', 'status', 'nodeRef', 'name'),
    wide('ProviderID', 'spec', 'providerID'),
    wide('State', 'metadata', 'annotations', Annotation.instanceState),
    wide('Image', 'status', 'providerStatus', 'imageId'),
  ],
  MachineSet: [
    NAME,
    column('Desired', 'spec', 'replicas'),
    column('Current', 'status', 'replicas'),
    column('Ready', 'status', 'readyReplicas'),
    column('Available', 'status', 'availableReplicas'),
    AGE,
    wide('Up-to-date', 'status', 'updatedReplicas'),
  ],
  MachineHealthCheck: [
    NAME,
    column('MaxUnhealthy', 'spec', 'maxUnhealthy'),
    column('ExpectedMachines', 'status', 'expectedMachines'),
    column('CurrentHealthy', 'status', 'currentHealthy'),
  ],
  MachineDisruptionBudget: [
    NAME,
    column('Selected', 'status', 'selectedMachines'),
    column('Disrupted', 'status', 'disruptedMachines'),
    ALLOWED,
    column('Next Change', 'status', 'nextWindowChange'),
    AGE,
    ALLOWED_BY_REASON,
  ],
  Headroom: [
    NAME,
    column('Pods', 'spec', 'pods'),
    column('Ready', 'status', 'readyPods'),
    column('Upcoming', 'status', 'upcomingPods'),
    column('Phase', 'status', 'phase'),
    column('Next Change', 'status', 'nextWindowChange'),
    AGE,
    wide('Message', 'status', 'conditions', 0, 'message'),
  ],
  MachineAutoscaler: [
    NAME,
    column('Ref Kind', 'spec', 'scaleTargetRef', 'kind'),
    column('Ref Name', 'spec', 'scaleTargetRef', 'name'),
    column('Min', 'spec', 'minReplicas'),
    column('Max', 'spec', 'maxReplicas'),
    AGE,
  ],
  PriceList: [NAME, lengthOf('Prices', 'spec', 'prices'), lengthOf('Discounts', 'spec', 'discounts'), AGE],
  ClusterAutoscaler: [NAME, AGE],
  Infrastructure: [NAME, AGE],
  Network: [
    NAME,
    column('Phase', 'status', 'phase'),
    column('CIDR', 'spec', 'cidr'),
    AGE,
    column('Message', 'status', 'message'),
  ],
};

const UNIT_SECONDS = { s: 1, m: 60, h: 3600, d: 86_400, y: 365 * 86_400 };
type Unit = keyof typeof UNIT_SECONDS;

/** Kubernetes' steps: an age below `seconds` is shown in these units. */
const AGE_STEPS: [seconds: number, major: Unit, minor?: Unit][] = [
  [2 * UNIT_SECONDS.m, 's'],
  [10 * UNIT_SECONDS.m, 'm', 's'],
  [3 * UNIT_SECONDS.h, 'm'],
  [8 * UNIT_SECONDS.h, 'h', 'm'],
  [2 * UNIT_SECONDS.d, 'h'],
  [8 * UNIT_SECONDS.d, 'd', 'h'],
  [2 * UNIT_SECONDS.y, 'd'],
  [8 * UNIT_SECONDS.y, 'y', 'd'],
  [Number.POSITIVE_INFINITY, 'y'],
];

export function formatAge(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [, major, minor] = AGE_STEPS.find(([below]) => seconds < below) ?? [];
  if (!major) return '<unknown>';
  const rest = minor ? Math.floor((seconds % UNIT_SECONDS[major]) / UNIT_SECONDS[minor]) : 0;
  return `${Math.floor(seconds / UNIT_SECONDS[major])}${major}${rest > 0 ? `${rest}${minor}` : ''}`;
}
