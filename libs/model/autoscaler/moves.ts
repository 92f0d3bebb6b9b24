// What the log holds of consolidation.
import {
  type ConsolidationRested,
  type MoveFinished,
  type MovePlanned,
  type MoveProgressed,
  MoveStage,
  type Saving,
} from '../../gen/drover/v1/move_log.js';

/** For so long after a move, a Node that took its pods is left alone, and an abandoned move's replacements go at once. */
export const AFTERMATH_MS = 3_600_000;

export interface Move extends MovePlanned {
  stage: MoveStage;
  /** When it entered its stage. */
  since: number;
  /** The uids of the Machines that it has removed so far. */
  removed: string[];
}

export interface Consolidation {
  /** One plan's, in the order in which they are carried out. */
  moves: Move[];
  /** By the move's id. */
  abandoned: Record<string, { at: number }>;
  /** By the name of a Node that took a move's pods. */
  filled: Record<string, { at: number; demand: number }>;
  rest?: ConsolidationRested & { at: number };
  savings: Saving[];
}

export const NO_CONSOLIDATION: Consolidation = { moves: [], abandoned: {}, filled: {}, savings: [] };

export function withMove({ moves }: Consolidation, planned: MovePlanned, time: number) {
  return { moves: [...moves, { ...planned, stage: MoveStage.WAITING, since: time, removed: [] }] };
}

export function withProgress({ moves }: Consolidation, { id, stage }: MoveProgressed, time: number) {
  return { moves: moves.map((move) => (move.id === id ? { ...move, stage, since: time } : move)) };
}

export function withRemoved({ moves }: Consolidation, uid = '') {
  const removes = ({ remove }: Move) => remove.some(({ machine }) => machine?.uid === uid);
  return {
    moves: moves.map((move) => (removes(move) ? { ...move, removed: [...move.removed, uid] } : move)),
  };
}

export function withFinished(state: Consolidation, { id, filled, demand }: MoveFinished, time: number) {
  const move = state.moves.find((each) => each.id === id);
  return {
    moves: state.moves.filter((each) => each !== move),
    filled: {
      ...recent(state.filled, time),
      ...Object.fromEntries(filled.map((name) => [name, { at: time, demand }])),
    },
    savings: move ? plusSaving(state.savings, move) : state.savings,
  };
}

export function withAbandoned({ moves, abandoned }: Consolidation, id: string, time: number) {
  return {
    moves: moves.filter((move) => move.id !== id && move.stage !== MoveStage.WAITING),
    abandoned: { ...recent(abandoned, time), [id]: { at: time } },
  };
}

function recent<T extends { at: number }>(record: Record<string, T>, time: number): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([, { at }]) => time - at < AFTERMATH_MS));
}

/** Each removed Node gets its share, by its price. */
function plusSaving(savings: Saving[], { remove, hourlySaving }: Move): Saving[] {
  const keyOf = ({ instanceType, zone, market }: Saving) => `${instanceType}/${zone}/${market}`;
  const sums = new Map(savings.map((each) => [keyOf(each), each]));
  const total = remove.reduce((sum, { hourly }) => sum + hourly, 0);
  for (const source of remove) {
    const { instanceType, zone, market } = source;
    const hourly = (sums.get(keyOf(source))?.hourly ?? 0) + (hourlySaving * source.hourly) / total;
    sums.set(keyOf(source), { instanceType, zone, market, hourly });
  }
  return [...sums.values()];
}
