/** An answer is reused for this many times as long as it took, so open pages take a bounded share of a CPU. */
const REST_FACTOR = 4;
const LONGEST_REUSE_MS = 30_000;
const MOST_QUESTIONS = 32;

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

/** As `sharedAnswer`, for each of the questions that were asked last. */
export function sharedAnswers<Question, T>(answer: (question: Question) => Promise<T>) {
  const answers = new Map<string, () => Promise<T>>();
  return (question: Question): Promise<T> => {
    const key = JSON.stringify(question);
    const shared = answers.get(key) ?? sharedAnswer(0, () => answer(question));
    answers.delete(key);
    answers.set(key, shared);
    for (const oldest of [...answers.keys()].slice(0, -MOST_QUESTIONS)) answers.delete(oldest);
    return shared();
  };
}
