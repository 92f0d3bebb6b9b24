import { distance } from 'fastest-levenshtein';

const LONGEST_COMPARED = 64;

/** The known name that a mistyped one most likely meant. */
export function nearestName(typed: string, known: readonly string[]): string | undefined {
  const wanted = typed.slice(0, LONGEST_COMPARED).toLowerCase();
  const remoteness = (name: string) => {
    const candidate = name.toLowerCase();
    const share = distance(wanted, candidate) / Math.max(wanted.length, candidate.length);
    // A part of a name, such as `zone` for `availabilityZone`, is closer than its distance says.
    return candidate.includes(wanted) || wanted.includes(candidate) ? share / 2 : share;
  };
  return known.toSorted((a, b) => remoteness(a) - remoteness(b))[0];
}
