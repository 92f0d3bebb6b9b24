/** An answer is reused for this many times as long as it took, so open pages take a bounded share of a CPU. */
const REST_FACTOR = 4;
const LONGEST_REUSE_MS = 30_000;

/** One answer for all who ask at about the same time. A failure is not kept. */
export function sharedAnswer<T>(leastReuseMs: number, answer: () => Promise<T>): () => Promise<T> {
  let current: Promise<T> | undefined;
  let expiry = 0;
  async function renew(): Promise<T> {
    const began = performance.now();
    expiry = Number.POSITIVE_INFINITY;
    try {
      const result = await answer();
      const rest = Math.min(LONGEST_REUSE_MS, (performance.now() - began) * REST_FACTOR);
      expiry = performance.now() + Math.max(leastReuseMs, rest);
      return result;
    } catch (error) {
      expiry = 0;
      throw error;
    }
  }
  return () => {
    if (!current || performance.now() >= expiry) current = renew();
    return current;
  };
}
