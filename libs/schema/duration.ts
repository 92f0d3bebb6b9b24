const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;

/** Reads Go's duration syntax (`300s`, `1.5h`, `2h45m`) as milliseconds. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  let total = 0;
  let consumed = 0;
  for (const [part, amount, unit = ''] of unsigned.matchAll(PART)) {
    total += Number(amount) * (UNIT_MS[unit] ?? Number.NaN);
    consumed += part.length;
  }
  if (consumed === 0 || consumed < unsigned.length || !Number.isFinite(total)) return undefined;
  return text.startsWith('-') ? -total : total;
}
