export const MAX_REPLICAS = 100_000;

/** Stored with its last-applied copy, an object of this size still fits a 1 MiB commit. */
export const MAX_OBJECT_BYTES = 256 * 1024;

/** A set's count times its template: 4,096 of the largest, or the most replicas with 10 KiB each. */
export const MAX_COPIES_BYTES = 2 ** 30;

/** Levels of maps and lists. A real manifest has about 15. */
export const MAX_DEPTH = 64;
