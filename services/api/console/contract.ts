// What the console's routes answer. The page imports it too, so it imports nothing. Times are in milliseconds.

export interface Ref {
  kind: string;
  namespace: string;
  name: string;
}

/** A sentence, with the objects and commands that it names set apart. */
export type Prose = (string | { link: Ref } | { code: string })[];

export type Phase = 'Provisioning' | 'Provisioned' | 'Running' | 'Failed' | 'Deleting';

export interface MachineRow {
  name: string;
  phase: Phase;
  instanceType: string;
  zone: string;
  market: string;
  createdAt: number;
  /** Absent while the cloud charges nothing for it, or the price is unknown. */
  hourly?: number;
  /** The cloud charges for it, at an unknown price. */
  unpriced?: true;
  node?: string;
  /** Of its Node. */
  ready?: boolean;
  instanceId?: string;
}

export interface SetRow {
  namespace: string;
  /** Empty for the namespace's Machines that are in no set. */
  name: string;
  provider: string;
  instanceType: string;
  zone: string;
  desired?: number;
  /** The autoscaler's. */
  bounds?: { min: number; max: number };
  machines: MachineRow[];
}

export interface FleetData {
  currency: string;
  sets: SetRow[];
}

/** One thing that is waited for, or wrong. */
export interface Finding {
  about: string;
  text: Prose;
  /** In the cloud's words. */
  error?: string;
  advice: Prose;
  nextAttemptAt?: number;
}

export interface Trouble extends Finding {
  severity: 'critical' | 'error' | 'warning';
  also: Prose[];
  objects: Ref[];
}

interface Removal {
  machine: Ref;
  reason: string;
  state: string;
  waitsFor: Prose;
}

export interface StatusData {
  troubles: Trouble[];
  /** The first few. */
  removals: Removal[];
  removalCount: number;
  /** Why Drover only observes, or empty. */
  observing: string;
}

export interface Explanation {
  summary: Prose;
  healthy: boolean;
  points: Finding[];
  /** Who deleted it and why, back to the first cause. */
  removal: Prose[];
}

export interface TimelineEntry {
  time: number;
  type: string;
  summary: Prose;
  actor: string;
  cause: Prose;
  /** Only for a cloud call. */
  call?: 'success' | 'failure';
  /** It stands for a run of like entries, of which it is the last. */
  repeated?: { times: number; since: number };
}

export interface Timeline {
  /** Newest first. */
  entries: TimelineEntry[];
  /** How many older ones are left out. */
  omitted: number;
}

/** The fleet from this time until the next sample. */
export type Sample = [time: number, machines: number, hourly: number];

export interface TrendData {
  now: number;
  currency: string;
  samples: Sample[];
}

export interface Spend {
  name: string;
  link?: Ref;
  machines?: number;
  hourly: number;
}

export interface Move {
  remove: { machine: Ref; instanceType: string }[];
  add: string[];
  pods: number;
  hourlySaving: number;
}

export interface CostData {
  currency: string;
  hourly: number;
  machines: number;
  unpriced: number;
  by: Record<'set' | 'zone' | 'market' | 'type', Spend[]>;
  /** What only the autoscaler can tell. */
  cluster?: { byNamespace: Spend[]; idleHourly: number };
  layout?: Layout;
  notes: Prose[];
}

/** The fleet once no move is left. */
export interface Layout {
  hourlySaving: number;
  /** Drover will make these moves. */
  enabled: boolean;
  assumptions: Prose[];
  moveCount: number;
  /** The first of them. */
  moves: Move[];
  /** Why the other Nodes stay. */
  staying: { reason: Prose; nodes: number }[];
}

/** By `<namespace>/<name>` of a Machine, the share of its Node's CPU or memory that pods request, whichever is larger. */
export type UseData = Record<string, number>;
