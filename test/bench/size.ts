/** CI runs each benchmark at a tiny size, to show that it still works. No figure is judged then. */
export const TINY = process.env.BENCH_SIZE === 'tiny';

export function sized<Value>(full: Value, tiny: Value): Value {
  return TINY ? tiny : full;
}
