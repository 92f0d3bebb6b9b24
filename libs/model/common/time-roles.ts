// What each time in a state means to a correction of the clock.

/**
 * - due: the end of a delay.
 * - timer: the start of a wait that Drover measures.
 * - date: when something happened. It stays true when the clock is set forward, as after a suspend.
 * - foreign: by another's clock, and never compared with Drover's.
 */
export type TimeRole = 'due' | 'timer' | 'date' | 'foreign';

/** What users write is not Drover's to change. */
export const USER_DATA = ['spec', 'status', 'managers'] as const;

type TimeName = 'at' | 'since' | 'until' | `${string}${'At' | 'Since' | 'Until'}`;

type TimeFieldsOf<T> = T extends readonly (infer Item)[]
  ? TimeFieldsOf<Item>
  : T extends object
    ? {
        [Key in keyof T]-?: Key extends (typeof USER_DATA)[number]
          ? never
          : NonNullable<T[Key]> extends number
            ? Extract<Key, TimeName>
            : TimeFieldsOf<NonNullable<T[Key]>>;
      }[keyof T]
    : never;

/** These names mean the same in every kind. */
export const COMMON_TIMES = {
  at: 'date',
  createdAt: 'date',
  since: 'timer',
  retryAt: 'due',
  until: 'due',
} as const;

/** A new time does not compile until it has a row. */
export type TimeRoles<State> =
  TimeFieldsOf<State> extends infer Field
    ? Record<Exclude<Field, keyof typeof COMMON_TIMES> & string, TimeRole>
    : never;
