const MOST = 2000;
const words = new Map<string, string>();

/** One copy of a short text that many decoded messages repeat. */
export function intern(text: string): string {
  const known = words.get(text);
  if (known !== undefined) return known;
  if (words.size >= MOST) words.clear();
  words.set(text, text);
  return text;
}
