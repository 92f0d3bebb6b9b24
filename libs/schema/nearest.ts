import { distance } from 'fastest-levenshtein';

const LONGEST_COMPARED = 64;
/** Shorter parts turn up in names by chance. */
const SHORTEST_PART = 3;

const lettersOf = (text: string) => [...text].sort().join('');

/** The known name that a mistyped one most likely meant. Undefined if none is close. */
export function nearestName(typed: string, known: readonly string[]): string | undefined {
  const wanted = typed.slice(0, LONGEST_COMPARED).toLowerCase();
  const close = known.flatMap((name) => {
    const candidate = name.toLowerCase();
    const [edits, longer] = [distance(wanted, candidate), Math.max(wanted.length, candidate.length)];
    const [part, whole] = wanted.length < candidate.length ? [wanted, candidate] : [candidate, wanted];
    // A part of a name, such as `zone` for `availabilityZone`, is closer than its distance says.
    if (part.length >= SHORTEST_PART && whole.includes(part)) return { name, remoteness: edits / longer / 2 };
    const isSwap = edits === 2 && lettersOf(wanted) === lettersOf(candidate);
    return isSwap || edits <= Math.max(1, longer / 4) ? { name, remoteness: edits / longer } : [];
  });
  return close.sort((a, b) => a.remoteness - b.remoteness)[0]?.name;
}
