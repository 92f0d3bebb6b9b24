/** The first that can sync each write to disk before it acknowledges it. */
export const OLDEST_SERVER = '2.10.0';
